"""Reading a project's past as turns and sessions, for the stages and for recall alike."""
