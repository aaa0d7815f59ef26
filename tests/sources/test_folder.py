import os

import pytest

from daypack import limits
from daypack.errors import DaypackError, InputError, LimitError, NotFoundError, RefusedError, UnreadableError
from daypack.indexers.sources import open_source
from daypack.indexers.sources.joined import Joined
from daypack.indexers.sources.source import Policy

# Not a key: only the shape of one.
KEY = "-----BEGIN RSA PRIVATE" + " KEY-----\n" + ("QUJD" * 16 + "\n") * 3 + "-----END RSA PRIVATE KEY-----\n"
SECRETS = [".env", "app/.ENV.production", "prod.env", "id_ed25519", ".aws/config", ".npmrc", "credentials.json"]
SECRETS += [".env copy", ".env (1)", "#.env#", "prod.env.bak", ".npmrc.old~", "credentials (1).json", "id_rsa_old"]
SECRETS += [
    "credentials - Copy (2).json",
    "secrets.prod.yaml",
    "terraform.tfstate.1699999.backup",
    "Copy of secret.json",
]
SECRETS += [
    "secrets-prod.yaml",
    "secrets_prod.json",
    "prod.secrets.yaml",
    "staging-credentials.json",
    "k8s/secret.yaml",
    "alice_credentials.csv",
    ".github/workflows/secrets.prod.json",
]
SECRETS += ["appsettings.secrets.json", "secrets.auto.tfvars", "secrets.properties", "client_secret.json"]
SECRETS += ["backend.env.production", "my.env.local", "web.env.test.local", "credentials.json.txt", "prod.env.txt"]
SECRETS += ["app/.secrets/db", ".envs/.production/.django", "admin_accessKeys.csv", "new_user_credentials.csv"]
SECRETS += ["prod.kubeconfig", "secrets (Ann's conflicted copy 2024-01-01).yaml"]
ORDINARY = [
    "secret_manager.go",
    "docs/secrets.md",
    "docs/credentials.txt",
    "process.env.d.ts",
    "app.env.test.ts",
    "backend.env.example",
    ".env.example.txt",
    "example.secrets.yaml",
    "secrets-prod-example.yaml",
    "secrets-products.json",
    "external-secret.yaml",
    "detect-secrets.yml",
    ".github/workflows/test-secrets.yml",
    "chart/tests/secret_test.yaml",
    "Copy of credentials.txt",
    "chart/templates/secret.yaml",
    "chart/templates/db/secret.yaml",
    "app/.secrets/README.md",
    ".envs/.production/.django.example",
    ".envs/py311/lib/a.py",
    "secrets.example.yaml",
    "secrets.schema.json",
    "credentials.de.json",
    "credentials (1).md",
    "id_rsa_old.pub",
    ".env.example",
    ".env.local.sample",
    "example.env",
    "secrets.py",
    "id_rsa.pub",
    "credentials/client.go",
    "environment.md",
]


def test_secrets_are_told_by_name(make_folder, source):
    root = make_folder(dict.fromkeys(SECRETS + ORDINARY, "x"))
    listing = source(root).listing()
    assert (set(listing.stamps), set(listing.skipped)) == (set(ORDINARY), set(SECRETS))
    for path in SECRETS:
        with pytest.raises(RefusedError, match="--allow-secrets"):
            source(root).raw(path)
        assert source(root, allow_secrets=True).raw(path).data == b"x"


@pytest.mark.parametrize(
    "content", [KEY, f'{{"private_key": {KEY!r}}}', KEY.encode("utf-16")], ids=["pem", "json", "16"]
)
def test_a_private_key_is_told_by_content(make_folder, source, content):
    root = make_folder({"notes.txt": content, "tls.pem": content})
    assert "tls.pem" in source(root).listing().skipped
    with pytest.raises(RefusedError, match="private key"):
        source(root).raw("notes.txt")
    assert source(root, allow_secrets=True).raw("notes.txt")


def test_talk_of_keys_and_certificates_are_ordinary(make_folder, source):
    talk = 'HEADER = "-----BEGIN PRIVATE KEY-----"\nFOOTER = "-----END PRIVATE KEY-----"\n'
    folder = source(make_folder({"pem.py": talk, "ca.pem": KEY.replace("RSA PRIVATE KEY", "CERTIFICATE")}))
    assert [folder.raw(path).path for path in folder.listing().stamps] == ["ca.pem", "pem.py"]


@pytest.fixture
def linked(make_folder):
    outside = make_folder({"far.txt": "far", ".env": "x"})
    root = make_folder({"d/a.txt": "near", ".env": "x", ".gitignore": "out", "out/b.txt": "x"})
    links = {"alias": "d/a.txt", "again": "d", "d/up": "..", "self": "self", "plain": ".env", "built": "out"}
    for name, target in (links | {"away": outside, "hidden": outside / ".env"}).items():
        (root / name).symlink_to(target)
    (outside / "round").symlink_to(outside)
    return root


def test_links_inside_are_found_once_and_links_out_never_read(linked, source):
    folder = source(linked)
    assert set(folder.listing().stamps) == {".gitignore", "d/a.txt"}
    assert set(folder.listing().skipped) == {".env", "away", "hidden", "self"}
    assert {folder.raw(path).path for path in ("alias", "again/a.txt", "d/up/d/up/alias")} == {"d/a.txt"}
    refusals = {"away/far.txt": "--allow-outside-links", "plain": "--allow-secrets", "built/b.txt": "--allow-ignored"}
    for path, reason in (refusals | {"self": "itself"}).items():
        with pytest.raises(RefusedError, match=reason):
            folder.raw(path)


def test_links_out_can_be_allowed_without_allowing_secrets(linked, source):
    folder = source(linked, allow_outside_links=True)
    assert set(folder.listing().stamps) == {".gitignore", "d/a.txt", "away/far.txt"}
    assert folder.raw("away/far.txt").data == b"far"
    for path in ("hidden", "away/.env"):
        with pytest.raises(RefusedError, match="secret"):
            folder.raw(path)


@pytest.mark.parametrize(
    "path", ["../b", "d/../../b", "/b", ".git/config", "a\0", "\ud800", "d", "", "d/a/b", "x" * 999]
)
def test_what_is_not_a_visible_file_is_one_clear_error(make_folder, source, path):
    root = make_folder({"b": "x", "root/d/a": "x", "root/.git/config": "x"}) / "root"
    with pytest.raises(DaypackError):
        source(root, allow_ignored=True, allow_secrets=True, allow_outside_links=True).raw(path)


def test_pipes_huge_files_and_bad_names_are_skipped_with_reasons(make_folder, source):
    root = make_folder({"a.txt": "x", "huge.txt": "", os.fsdecode(b"caf\xe9.txt"): "x"})
    os.mkfifo(root / "pipe")
    os.mkfifo(root / ".gitignore")
    os.truncate(root / "huge.txt", limits.FILE_BYTES + 1)
    folder = source(root)
    assert set(folder.listing().stamps) == {"a.txt"}
    assert set(folder.listing().skipped) == {"pipe", ".gitignore", "huge.txt", "caf\\xe9.txt"}
    for path, reason in {"pipe": "pipe", "huge.txt": "too large"}.items():
        with pytest.raises(UnreadableError, match=reason):
            folder.raw(path)


def test_daypacks_own_home_stays_out(make_folder):
    root = make_folder({"a.txt": "x", "state/index.json": "x"})
    folder = open_source(root, Policy(allow_ignored=True), root / "state")
    assert set(folder.listing().stamps) == {"a.txt"}
    with pytest.raises(RefusedError):
        folder.raw("state/index.json")


def test_too_many_files_are_refused(make_folder, source, monkeypatch):
    monkeypatch.setattr(limits, "FILES", 2)
    with pytest.raises(LimitError, match="--exclude"):
        source(make_folder(dict.fromkeys("abc", "x"))).listing()


def test_a_home_folder_or_the_root_needs_force(source, user):
    for folder in ("~", user.parent, "/"):
        with pytest.raises(RefusedError, match="--force"):
            source(folder)
    assert source("~", force=True).listing().stamps == {}


def test_bad_locations(source, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for location, error in {tmp_path / "none": NotFoundError, "": NotFoundError, tmp_path / "pipe": InputError}.items():
        with pytest.raises(error):
            source(location)
    with pytest.raises(InputError, match="git URL"):
        source(tmp_path, ref="main")


def test_a_single_file(make_folder, source):
    root = make_folder({"a.md": "one", "b.md": "x", ".env": "x"})
    single = source(root / "a.md")
    before = single.listing()
    assert list(before.stamps) == ["a.md"] and single.listing() is before
    (root / "a.md").write_text("two")
    assert single.listing() != before and single.raw("a.md").data == b"two"
    with pytest.raises(NotFoundError):
        single.raw("b.md")
    with pytest.raises(RefusedError, match="--allow-secrets"):
        source(root / ".env")


def test_joined_sources_lie_under_their_names(make_folder, source):
    first, second = make_folder({"a": "1", ".env": "x"}), make_folder({"a": "2"})
    joined = Joined({"one": source(first), "two": source(second)})
    before = joined.listing()
    assert (set(before.stamps), set(before.skipped)) == ({"one/a", "two/a"}, {"one/.env"})
    assert joined.listing() is before and joined.stamp("two/a") == before.stamps["two/a"]
    assert (joined.raw("two/a").path, joined.raw("two/a").data) == ("two/a", b"2")
    (second / "b").write_text("3")
    assert "two/b" in joined.listing().stamps
    with pytest.raises(NotFoundError, match="one, two"):
        joined.raw("a")
