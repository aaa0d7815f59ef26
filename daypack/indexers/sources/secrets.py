"""Which files are secrets: by name, or by holding a private key."""

import re

SECRET = "a secret, by its name; pass --allow-secrets to show it"
PRIVATE_KEY = "a secret: it holds a private key; pass --allow-secrets to show it"

_NAMES = frozenset(
    """.env .envrc .flaskenv .dev.vars .netrc _netrc .pgpass pgpass.conf .my.cnf .mylogin.cnf .npmrc .pypirc .htpasswd
    .git-credentials .dockercfg .s3cfg .boto .vault-token .vault_pass .terraformrc .secrets .credentials
    credentials.json .credentials.json credentials.toml credentials.yml credentials.yaml credentials.ini credentials.csv
    credentials.tfrc.json application_default_credentials.json service-account.json service_account.json
    secrets.json secrets.yml secrets.yaml secrets.toml .secrets.toml secrets.ini secret.json
    kubeconfig master.key secring.gpg id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk credentials""".split()  # noqa: SIM905
)
_ENDINGS = (".env", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx", ".keytab", ".tfstate", ".tfstate.backup")
_BEGINNINGS = (".env.", ".env-", ".env_", ".envrc.", "client_secret_")
_IN_FOLDERS = ("/.docker/config.json", "/.kube/config", "/gh/hosts.yml", "/.composer/auth.json")
_FOLDERS = ("/.ssh/", "/.gnupg/", "/.aws/")
_TEMPLATE = re.compile(r"(?:^|[._-])(example|sample|template|tmpl|tpl|dist|defaults|schema)(?![a-z])")
# What editors, file managers and people add to the name of a copy: before its extension, or at the end.
_COPY_MARK = re.compile(
    r"(?:(?: -)? copy(?: ?\d+)?| ?\(\d+\)| \d+|(?<=[^.])[._-](?:bak|backup|old|orig|save|tmp|[\d-]++))(?=\.|$)"
    r"|^copy of |^#++|[#~]++$"
)
# For one stage of deployment, like secrets.prod.yaml.
_STAGED = re.compile(
    r"\.?(?:secrets|credentials)\.(?:(?:pre)?prod|dev|stag|test|local|live|qa|uat|ci)[\w-]*\.(?:json|ya?ml|toml|ini)"
)
# Too often innocent (certificates, slides) to judge by name, so these are opened while listing.
KEY_ENDINGS = (".pem", ".key")

# A header and a real body, also inside a string literal or a comment. A header alone is only talk about keys.
_KEY = re.compile(
    rb"PRIVATE KEY(?: BLOCK)?(?:-----| ----)(?:(?!-----).){0,300}?[A-Za-z0-9+/]{60}",
    re.DOTALL,
)


def is_secret(folder: str, name: str) -> bool:
    """`folder` starts and ends with a slash. Letter case is disregarded, as some file systems do."""
    name = name.casefold()
    while not _is_secret(folder, name):
        name, marks = _COPY_MARK.subn("", name)
        if not marks:
            return False
    return True


def _is_secret(folder: str, name: str) -> bool:
    if name in _NAMES or name.endswith(_ENDINGS) or _STAGED.fullmatch(name):
        return not _TEMPLATE.search(name)
    if name.startswith(_BEGINNINGS):
        return not _TEMPLATE.search(name) and (name[0] == "." or name.endswith(".json"))
    if "/." not in folder:
        return False
    folder = folder.casefold()
    return (folder + name).endswith(_IN_FOLDERS) or any(part in folder for part in _FOLDERS)


def holds_private_key(data: bytes) -> bool:
    # In UTF-16, NULs stand between the letters.
    data = data.replace(b"\0", b"")
    start = data.find(b"PRIVATE KEY")
    return start >= 0 and _KEY.search(data, start) is not None
