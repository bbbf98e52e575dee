"""What a walk takes, against git itself, and why it skips the rest."""

import base64
import json
import os
import random
import shutil
import subprocess

import pytest

from semsearch.reading.options import ReadOptions
from semsearch.reading.sources import Source
from semsearch.reading.walk import PathFilter, walk

TREE = ["a.md", "b.txt", "B.LOG", "c.log", "n1.txt", "x y.txt", "doc/a.md", "doc/b.txt", "doc/deep/c.md", "build/a.md"]
BODY = base64.b64encode(random.Random(0).randbytes(96)).decode()
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{BODY[:64]}\n{BODY[64:]}\n-----END RSA PRIVATE KEY-----\n"

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def repository(root, files=()):
    git(write(root, dict.fromkeys(TREE, "Text.")), "init", "-q")
    return write(root, dict(files))


def listed_by_git(root):
    names = filter(None, git(root, "ls-files", "-z", "--others", "--exclude-standard").split("\0"))
    nested = ([name + inner for inner in listed_by_git(root / name)] if name[-1] == "/" else [name] for name in names)
    return sorted(name for group in nested for name in group if "/." not in f"/{name}")


def walked(root, include=(), exclude=()):
    return sorted(name.replace(os.sep, "/") for name, _ in walk(str(root), PathFilter(include, exclude)).files)


def reasons(root):
    result = walk(str(root), PathFilter((), ()))
    by_content = [
        (name, Source(str(root / name), ReadOptions(), str(root), size=status.st_size).skip_reason())
        for name, status in result.files
    ]
    return {name.replace(os.sep, "/"): reason for name, reason in result.skipped + by_content}


@needs_git
@pytest.mark.parametrize(
    "files",
    [
        {".gitignore": "*\n!*/\n!*.md\n"},
        {".gitignore": "doc/\n!doc/a.md\n"},
        {".gitignore": "doc/*\n!doc/deep\n/a.md\n"},
        {".gitignore": "doc/**\n!*.md\n"},
        {".gitignore": "**/deep\nn[0-9].txt\nx\\ y.txt\n# b.txt\n"},
        {".gitignore": "*.log\r\nbuild/\r\n"},
        {".gitignore": "\ufeff*.log\n[\nbuild\n"},
        {".gitignore": "*.md\n", "doc/.gitignore": "!a.md\n/b.txt\n"},
        {".git/info/exclude": "*.txt\n", ".gitignore": "!b.txt\n"},
        {".ignore": "*.md\n"},
    ],
    ids=range(10),
)
def test_a_walk_agrees_with_git(tmp_path, files):
    root = repository(tmp_path / "project", files)
    assert walked(root) == listed_by_git(root)
    if listed := listed_by_git(root / "doc"):
        assert walked(root / "doc") == listed


@needs_git
@pytest.mark.parametrize("setting", ["default", "global", "local"])
def test_the_users_own_ignore_file_counts(tmp_path, home, setting):
    root = repository(tmp_path / "project")
    write(home, {".config/git/ignore" if setting == "default" else "ignored": "*.txt\n"})
    if setting != "default":
        git(root, "config", f"--{setting}", "core.excludesFile", (home / "ignored").as_posix())
    assert "b.txt" not in walked(root) == listed_by_git(root)


@needs_git
def test_letter_case_counts_as_it_does_for_git(tmp_path):
    root = repository(tmp_path / "project", {".gitignore": "*.log\n"})
    git(root, "config", "core.ignorecase", "true")
    assert "B.LOG" not in walked(root) == listed_by_git(root)


@needs_git
def test_a_nested_repository_has_its_own_rules(tmp_path):
    root = repository(tmp_path / "projects/outer", {".gitignore": "*.log\n"})
    repository(root / "inner", {".git/info/exclude": "*.md\n"})
    assert {"inner/c.log", "a.md"} <= set(walked(root))
    assert walked(root) == listed_by_git(root)
    assert walked(root.parent) == [f"outer/{name}" for name in listed_by_git(root)]


@needs_git
def test_an_ignored_folder_is_walked_when_it_is_asked_for(tmp_path):
    root = repository(tmp_path / "project", {".gitignore": "*\n", "doc/.gitignore": "*.txt\n"})
    assert walked(root / "doc") == ["a.md", "deep/c.md"]


def test_include_and_exclude(tmp_path):
    root = write(tmp_path / "folder", dict.fromkeys(TREE, "Text."))
    assert walked(root, ["*.md"], ["deep/", "/build"]) == ["a.md", "doc/a.md"]


def test_each_skipped_file_has_its_reason(tmp_path):
    expected = {
        "key or certificate": ["id_rsa", "id_ed25519.pub", "server.pem", "TLS.KEY", "store.p12"],
        "credentials": ["prod.env", "env.local", "credentials.json", "aws/credentials", "app-secrets.yaml", "a.tfvars"],
        "lock file": ["yarn.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum", "~$letter.docx"],
        "minified": ["app.min.js", "app.js.map"],
        "binary": ["photo.jpg"],
        "unknown format": ["essay.pages"],
        "hidden": [".env"],
        "git-ignored": ["out.log"],
        None: ["env.py", "secrets.py", "credentials.md", "keys.txt", "venv/notes.md", "lock.rs", "identity.txt"],
    }
    by_name = {name: reason for reason, names in expected.items() for name in names}
    root = write(tmp_path / "folder", dict.fromkeys(by_name, "Text.") | {".gitignore": "*.log"})
    write(root, {"node_modules/a/b.js": "", "v1.2/pyvenv.cfg": "", "tool": b"\x7fELF\2\1\0", "app.js": "a=1;" * 999})
    by_content = {"node_modules/": "dependencies", "v1.2/": "dependencies", "tool": "binary", "app.js": "minified"}
    assert reasons(root) == by_name | by_content
    assert walked(root / "node_modules") == ["a/b.js"]


@pytest.mark.parametrize(
    "content",
    [
        PEM,
        PEM.encode("utf-16"),
        PEM.replace("KEY-----\n", "KEY-----\r\nProc-Type: 4,ENCRYPTED\r\nDEK-Info: AES-128-CBC,AB12\r\n\r\n", 1),
        json.dumps({"type": "service_account", "private_key": PEM}),
        "key: |\n" + "".join(f"    {line}\n" for line in PEM.splitlines()),
        "tls.key: " + base64.b64encode(PEM.encode()).decode(),
        json.dumps({"kty": "OKP", "d": "a" * 43}),
        f"PuTTY-User-Key-File-3: ssh-rsa\nPrivate-Lines: 1\n{BODY}\n",
        "x" * (2**20 - 40) + PEM,
    ],
    ids=range(9),
)
def test_a_private_key_is_found_by_its_content(tmp_path, read_file, content):
    assert reasons(write(tmp_path / "folder", {"notes": content})) == {"notes": "key or certificate"}
    assert read_file("folder/notes", named=True).documents


def test_code_that_only_mentions_a_key_is_kept(tmp_path):
    code = 'HEADER = "-----BEGIN PRIVATE KEY-----"\n\ndef parse_the_private_key_from_its_pem_encoded_form(): ...\n'
    assert reasons(write(tmp_path / "folder", {"pem.py": code})) == {"pem.py": None}


def test_a_key_is_cut_out_of_extracted_text(read_file):
    result = read_file("a.eml", f"Subject: Access\n\nHere it is.\n{PEM}Regards")
    assert BODY[:20] not in result.text and BODY[-20:] not in result.text and result.text.endswith("Regards")
    assert "private key" in result.notices[0]


def test_a_missing_extra_is_called_what_it_is(tmp_path, monkeypatch):
    monkeypatch.setattr("semsearch.reading.formats.find_spec", lambda name: None)
    root = write(tmp_path / "folder", {"a.pdf": "%PDF"})
    assert reasons(root) == {"a.pdf": "needs the files extra"}
    assert Source(str(root / "a.pdf"), ReadOptions(), str(root)).skip_reason(was_indexed=True) is None


@pytest.mark.skipif(not hasattr(os, "uname") or os.uname().sysname != "Linux", reason="needs Linux's file names")
def test_odd_entries_stop_nothing(tmp_path):
    name = os.fsdecode(b"caf\xe9/\xff.md")
    root = write(tmp_path / "folder", {name: "Text.", "z.md": "Text."})
    os.mkfifo(root / "pipe")
    (root / "loop").symlink_to(root)
    assert reasons(root) == {name: None, "z.md": None, "pipe": "binary", "loop": "link"}
