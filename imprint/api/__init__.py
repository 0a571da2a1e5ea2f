"""The arguments and results of the operations. Users' scripts rely on these fields: add, but never remove."""

from imprint.api.briefing import *
from imprint.api.configuring import *
from imprint.api.data import *
from imprint.api.editing import *
from imprint.api.entries import *
from imprint.api.memory_map import *
from imprint.api.projects import *
from imprint.api.recall import *
from imprint.api.refining import *
from imprint.api.relations import *
from imprint.api.rules import *
from imprint.api.service import *
from imprint.api.sessions import *
from imprint.api.tasks import *
from imprint.api.watching import *
