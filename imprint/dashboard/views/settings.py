"""The settings."""

from imprint.core import weights
from imprint.core.settings import PROVIDERS
from imprint.dashboard.page import Filled, Page


async def settings(page: Page) -> Filled:
    found = await page.call("settings")
    shared = found.values["weights"]
    return "settings", {
        "settings": found,
        "status": await page.call("status"),
        "chosen": await page.call("project") if page.project else None,
        "providers": PROVIDERS,
        "signals": weights.SIGNALS,
        "defaults": {"question_weights": weights.QUESTION | shared, "task_weights": weights.TASK | shared},
    }
