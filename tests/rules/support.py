from uuid import uuid4


def say(imprint, session, prompt, reply="Understood.", **fields):
    """One turn. Returns what its prompt was told."""
    fields |= {"session": session, "prompt_id": str(uuid4())}
    context = imprint.hook("UserPromptSubmit", prompt=prompt, **fields)
    imprint.hook("Stop", last_assistant_message=reply, **fields)
    return context


def told(imprint, agent="claude-code", **fields):
    return imprint.hook(
        "SessionStart", **{"session": str(uuid4()), "agent": agent, "source": "startup"} | fields
    )


def standing(imprint, **where):
    return [rule["text"] for rule in imprint.call("rules", **where or {"cwd": str(imprint.cwd)})["results"]]


def proposals(imprint):
    return imprint.call("rules", cwd=str(imprint.cwd), proposed=True)["results"]


def proposed(imprint):
    return [proposal["text"] for proposal in proposals(imprint)]
