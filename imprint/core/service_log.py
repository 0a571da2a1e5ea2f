"""The service's log. Calls pass names, paths and counts: captured text and exception messages never go in."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

import structlog


def log_to(file: Path) -> None:
    logger = logging.Logger("imprint")
    logger.addHandler(RotatingFileHandler(file, maxBytes=2 << 20, backupCount=3, encoding="utf-8"))
    logging.raiseExceptions = False  # a full disk must not turn a log line into a failure
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=lambda *_: logger,
    )
