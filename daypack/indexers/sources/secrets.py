"""Which files are secrets: by name, or by holding a private key."""

import re

SECRET = "a secret, by its name; pass --allow-secrets to show it"
PRIVATE_KEY = "a secret: it holds a private key; pass --allow-secrets to show it"

_NAMES = frozenset(
    """.env .envrc .flaskenv .dev.vars .netrc _netrc .pgpass pgpass.conf .my.cnf .mylogin.cnf .npmrc .pypirc .htpasswd
    .git-credentials .dockercfg .s3cfg .boto .vault-token .vault_pass .terraformrc .secrets .credentials
    credentials.json .credentials.json credentials.toml credentials.yml credentials.yaml credentials.ini credentials.csv
    credentials.tfrc.json application_default_credentials.json service-account.json service_account.json
    secrets.json secrets.yml secrets.yaml secrets.toml .secrets.toml secrets.ini rootkey.csv
    client_secret.json client_secrets.json
    kubeconfig master.key secring.gpg id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk credentials""".split()  # noqa: SIM905
)
_ENDINGS = tuple(
    """.env .p12 .pfx .jks .keystore .ppk .kdbx .keytab .tfstate .tfstate.backup .kubeconfig
    accesskeys.csv _credentials.csv""".split()  # noqa: SIM905
)
_BEGINNINGS = (".env.", ".env-", ".env_", ".envrc.", "client_secret_")
_IN_FOLDERS = ("/.docker/config.json", "/.kube/config", "/gh/hosts.yml", "/.composer/auth.json")
_FOLDERS = ("/.ssh/", "/.gnupg/", "/.aws/")
# A project's own, where templates and notes lie beside the secrets. Without the last dot, .envs holds virtualenvs.
_PROJECT_FOLDERS = ("/.secrets/", "/.credentials/", "/.envs/.")
_TEMPLATE = re.compile(r"(?:^|[._-])(example|sample|template|tmpl|tpl|dist|defaults|schema)(?![a-z])")
# What editors, file managers and people add to the name of a copy: before its extension, or at the end.
_COPY_MARK = re.compile(
    r"(?:(?: -)? copy(?: ?\d+)?| ?\(\d+\)| \d+|(?<=[^.])[._-](?:bak|backup|old|orig|save|tmp|[\d-]++))(?=\.|$)"
    r"|^copy of |^#++|[#~]++$| \((?=[^()]*conflicted copy)[^()]*+\)"
)
_STAGE = r"(?:(?:pre)?prod(?:uction)?|dev(?:elopment)?|stag(?:e|ing)?|test|local|live|qa|uat|ci)"
# Bare or for one stage of deployment. Any other word, as in external-secret.yaml, names a file about secrets.
_STAGED = re.compile(
    rf"(?:\.|{_STAGE}[._-]|[\w-]+\.(?=secrets))?(?:secrets?|credentials)"
    rf"(?:\.{_STAGE}[\w-]*|[_-]{_STAGE}(?:[\d_-][\w-]*)?)?\.(?:json|ya?ml|toml|ini|properties|(?:auto\.)?tfvars)"
    rf"|[\w.-]+\.env[._-]{_STAGE}(?:\.local)?"
)
# A workflow, or a Helm chart's template or test. Their values are kept elsewhere.
_FILLED_IN = re.compile(r"/(?:\.github/workflows/[^/]+|templates/(?:[^/]+/)?secret(?:-test)?|secret_test)\.ya?ml$")
# Too often innocent (certificates, slides) to judge by name, so these are opened while listing.
KEY_ENDINGS = (".pem", ".key")

_LABEL = "PRIVATE KEY(?: BLOCK)?(?:-----| ----)"
# Between a key's lines there may be headers, line numbers, quotes or comment marks.
_GAP = "(?:(?!-----).){0,300}?"
# A header and a real body, also inside a string literal or a comment. A header alone is only talk about keys.
_KEY = re.compile(f"{_LABEL}{_GAP}[A-Za-z0-9+/]{{60}}".encode(), re.DOTALL)
_BOUNDARY = f"(?:-{{4,5}} ?(?:BEGIN|END) [A-Z0-9 ]{{0,40}})?{_LABEL}"
# Backslashes are for a key in a string of JSON. A capital past F tells a key's line from a digest.
_KEY_LINE = r"(?=[A-Fa-z0-9+/=\\]{0,59}+[G-Z])[A-Za-z0-9+/=\\]{60,}+"
_WHOLE_KEY = rf"(?s){_BOUNDARY}(?:{_GAP}{_KEY_LINE})++(?:{_GAP}(?=-+ ?END){_BOUNDARY}|\r?\n[A-Za-z0-9+/=]++)?"


def is_secret(folder: str, name: str) -> bool:
    """`folder` starts and ends with a slash. Letter case is disregarded, as some file systems do."""
    name = name.casefold()
    while not _is_secret(folder, name):
        name, marks = _COPY_MARK.subn("", name)
        if not marks:
            # Notepad adds .txt, but credentials.txt may well be prose.
            if not name.endswith(".txt") or name == "credentials.txt":
                return False
            name = name.removesuffix(".txt")
    return True


def _is_secret(folder: str, name: str) -> bool:
    if name in _NAMES or name.endswith(_ENDINGS):
        return not _TEMPLATE.search(name)
    # The words first, since they are far cheaper than the pattern.
    staged = ("secret" in name or "credentials" in name or ".env" in name) and _STAGED.fullmatch(name)
    if staged and not (_TEMPLATE.search(name) or _FILLED_IN.search(folder + name)):
        return True
    if name.startswith(_BEGINNINGS):
        return not _TEMPLATE.search(name) and (name[0] == "." or name.endswith(".json"))
    if "/." not in folder:
        return False
    path = folder.casefold() + name
    if path.endswith(_IN_FOLDERS) or any(part in path for part in _FOLDERS):
        return True
    return any(part in path for part in _PROJECT_FOLDERS) and not (_TEMPLATE.search(name) or name.startswith("readme"))


def holds_private_key(data: bytes) -> bool:
    # In UTF-16, NULs stand between the letters.
    data = data.replace(b"\0", b"")
    start = data.find(b"PRIVATE KEY")
    return start >= 0 and _KEY.search(data, start) is not None


def without_private_keys(text: str) -> str:
    """Nothing that is left passes for a key, not even a mention of one with a digest after it."""
    if "PRIVATE KEY" not in text:
        return text
    text = re.sub(_WHOLE_KEY, "----- private key removed -----", text)
    return text.replace("PRIVATE KEY", "private key") if holds_private_key(text.encode()) else text
