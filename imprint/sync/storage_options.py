"""The options that a bucket is opened with. LanceDB fills any gap in them from the environment."""

import os
import re

from imprint.core.credentials import SYNC, endpoints, keys_in
from imprint.core.errors import UnavailableError

_S3_CREDENTIALS = {
    "aws_access_key_id": re.compile(r"(?i)(?:aws_)?access_key_id"),
    "aws_secret_access_key": re.compile(r"(?i)(?:aws_)?secret_access_key"),
    "aws_session_token": re.compile(r"(?i)(?:aws_)?(?:session_)?token"),
}


def storage_options(uri: str, options: dict[str, str]) -> dict[str, str]:
    """The environment's credentials are for its endpoint, and those in the options for theirs."""
    own, ambient = endpoints(options), endpoints(os.environ)
    if "://" not in uri or not own or set(own.values()) == set(ambient.values()):
        return options
    is_unsigned = any("skip_signature" in name.lower() and on == "true" for name, on in options.items())
    if not (keys_in({SYNC: options}) or is_unsigned):
        raise UnavailableError(
            f"{SYNC} names an endpoint but no key for it, and the cloud's own credentials are for another "
            "address; set the keys there too, or name the endpoint in the environment"
        )
    blanks = {
        option: ""
        for option, spelling in _S3_CREDENTIALS.items()
        if uri.startswith("s3:")
        and any(map(spelling.fullmatch, os.environ))
        and not any(map(spelling.fullmatch, options))
    }
    # This variable would beat the option, and draw its keys to another endpoint.
    beaten = {name.lower(): min(own.values()) for name in ambient if name.upper() == "AWS_ENDPOINT_URL_S3"}
    return blanks | beaten | options
