"""Keeps a test from the environment's secrets. The rules are those of src/secrets/environment.ts and aws.ts."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest

DUMMY = "tableread-dummy"

SECRET_WORD = re.compile(r"KEY|TOKEN|SECRET|PASS(WOR|W)D|PASSPHRASE|CREDENTIAL|_(PASS|PWD|PAT)(_?\d+)?$")
LOOKALIKE = re.compile(
    r"KEY(BOARD|MAP|RING|CHAIN|CLOAK|WORD|SPACE|TIMEOUT|_?VAULT)|(MON|TUR|HOT|HOC|VAL)KEY|TOKENI[SZ]|TIKTOKEN|SECRETAR|"
    r"(SORT|PARTITION|FOREIGN|CACHE|IDEMPOTENCY|GIT_CONFIG)_KEY"
)
ABOUT_SECRET = re.compile(
    r"(PATH|FILE|DIR|TOKEN_MODEL|_(NAME|TYPE|HEADER|PREFIX|ALGORITHM|BACKEND|PROVIDER|REGION|MODE|ENV|COLUMN|FIELD|"
    r"ENCODING|FORMAT|SIZE|SCOPES?|AUDIENCE|ISSUER|EXPIRES_IN))$"
)
ENDS_IN_SECRET = re.compile(
    r"^(?!(.*_)?(MAX|MIN|NUM)_).*(KEY|TOKEN|SECRET|PASS(WOR|W)D|PASSPHRASE|_PASS|_PWD)(_?\d+)?$"
)
TOGGLE = re.compile(r"true|false|yes|no|on|off|none|null|auto|[01]", re.IGNORECASE)
QUANTITY = re.compile(r"-?\d[\d_.,]*(k|m|ms|s|h|d)?", re.IGNORECASE)
PLAIN_URL = re.compile(r"https?://(?!.*[A-Za-z\d]{20})[^?@]*")
KEY_PREFIX = re.compile(r"(sk-|xai-|gsk_|pplx-|hf_|AIza|gh[pousr]_)(?=.*[A-Za-z\d]{16})[\w-]{20,}")
SECRET_HEADERS = re.compile(r"(auth|key|token|secret|cookie)[\w-]*\"?\s*[:=]", re.IGNORECASE)
PATH = re.compile(r"(\.{0,2}|[A-Z]:)[\\/].", re.IGNORECASE)
REMOTE_URL = re.compile(
    r"://(?:[^\s/]*@)?(?!127\.|0\.0\.0\.0|host\.docker\.internal|[\w.-]*\.localhost\b)[\w-]+\.[^\s/@]*(?:[\s/]|$)",
    re.IGNORECASE,
)
URL_CREDENTIAL = re.compile(
    r"(://[^\s:/@]*:)(?!\$)[^\s/?#]+(?=@)|"
    r"([?&;](?:[\w-]*(?:api[-_]?key|token|secret|password)|key|sig)=)(?!\$)[^\s&;#]+",
    re.IGNORECASE,
)
ENV_FILES = [".env", ".env.local", ".env.development", ".env.production"]
ENV_LINE = re.compile(r"""^[ \t]*(?:export +)?(\w+) *= *(?:(["'])([\s\S]*?)\2|([^#\n]*))""", re.MULTILINE)
# Each leads to an AWS account.
OF_AN_ACCOUNT = [
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN",
    "AWS_CREDENTIAL_EXPIRATION",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_ROLE_ARN",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
]
# With this one set, even to a dummy, boto3 refuses an endpoint that has no TLS.
BEDROCK_KEY = "AWS_BEARER_TOKEN_BEDROCK"


def without_aws_account(passed: Collection[str]) -> dict[str, str | None]:
    """What to change so that AWS's SDKs start with a dummy account, and find no other. None removes a variable."""
    no_key: dict[str, str | None] = {} if BEDROCK_KEY in passed else {BEDROCK_KEY: None}
    if any(name in OF_AN_ACCOUNT for name in passed):
        return no_key
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    return {
        **no_key,
        **dict.fromkeys(OF_AN_ACCOUNT),
        "AWS_ACCESS_KEY_ID": DUMMY,
        "AWS_SECRET_ACCESS_KEY": DUMMY,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": os.environ.get("AWS_DEFAULT_REGION") or region,
    }


def is_secret(name: str, given: str) -> bool:
    value, upper = given.strip(), name.upper()
    if not value:
        return False
    if KEY_PREFIX.fullmatch(value):
        return True
    if upper.endswith("_HEADERS") and (SECRET_HEADERS.search(value) or re.search("OPENAI|ANTHROPIC|GEMINI", upper)):
        return True
    upper = LOOKALIKE.sub("-", upper)
    if not SECRET_WORD.search(upper) or ABOUT_SECRET.search(upper) or TOGGLE.fullmatch(value):
        return False
    if QUANTITY.fullmatch(value) or PLAIN_URL.fullmatch(value):
        return bool(ENDS_IN_SECRET.search(upper))
    return not (PATH.match(value) and os.path.exists(value))


def dummy_for(name: str, value: str) -> str | None:
    """What a test gets for this value. None removes the variable."""
    if is_secret(name, value):
        # A dummy would not parse as headers.
        return None if name.upper().endswith("_HEADERS") else DUMMY
    if name.upper().endswith("PROXY") or not REMOTE_URL.search(value):
        return value
    return URL_CREDENTIAL.sub(rf"\1\2{DUMMY}", value)


def _variables_in_files() -> Iterator[tuple[str, str]]:
    for name in ENV_FILES:
        with suppress(OSError):
            # It may be a virtual environment, or a password manager's pipe.
            if os.path.isfile(name):
                for variable, _, quoted, bare in ENV_LINE.findall(Path(name).read_text("utf-8-sig", "replace")):
                    yield variable, quoted or bare


def replace_secrets(patch: "pytest.MonkeyPatch", passed: Collection[str]) -> dict[str, str]:
    """Gives each secret a dummy, unless it is in `passed`. The result has the real values by name.

    Those in .env files get one too, since loaders leave a variable that is set alone.
    """
    in_files = [(name, value) for name, value in _variables_in_files() if name not in os.environ]
    real = {
        name: value
        for name, value in [*os.environ.items(), *in_files]
        if name not in passed and dummy_for(name, value) != value
    }
    dummies = {name: dummy_for(name, value) for name, value in real.items()}
    aws = without_aws_account(passed)
    # A loader would fill a variable that is removed with the real value from its file.
    kept = {name: dummies[name] for name, _ in _variables_in_files() if name in dummies and aws.get(name) is None}
    for name, dummy in {**dummies, **aws, **kept}.items():
        if dummy is None:
            patch.delenv(name, raising=False)
        else:
            patch.setenv(name, dummy)
    return real
