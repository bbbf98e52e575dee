"""Tells which files of a folder are not for search, and why: by name where that will do, or else by content."""

import json
import re
from fnmatch import translate

from semsearch.reading.files import File
from semsearch.reading.formats import Format
from semsearch.reading.private_keys import has_private_key

HIDDEN = "hidden"
IGNORED = "git-ignored"
LINK = "link"
DEPENDENCIES = "dependencies"
KEY = "key or certificate"
CREDENTIALS = "credentials"
LOCK_FILE = "lock file"
MINIFIED = "minified"
BINARY = "binary"
EMPTY = "empty"
UNKNOWN_FORMAT = "unknown format"
MISSING_EXTRA = "needs the files extra"

DEPENDENCY_FOLDERS = {"node_modules", "bower_components", "site-packages", "__pypackages__"}
ENVIRONMENT_MARKERS = {"pyvenv.cfg", "conda-meta"}

_SUFFIXES = {
    KEY: "cer crt csr der gpg jks key keystore p12 p7b p8 pem pfx ppk pub",
    CREDENTIALS: "env htpasswd kdbx keytab kubeconfig ovpn secret secrets tfstate tfvars",
    LOCK_FILE: "lock lockb lockfile",
    UNKNOWN_FORMAT: """
        azw azw3 chm djvu fb2 fodp fods fodt mobi numbers odg one ost oxps pages ps pst sxw vsd vsdx webarchive wpd wps
        xlsb xps
    """,
    BINARY: """
        7z a avi avif bmp bz2 class db dll dylib eot eps exe flac gif heic ico jar jpeg jpg m4a mkv mov mp3 mp4 npy npz
        o ogg onnx otf pkl png psd pt pyc rar safetensors so sqlite svg tar tgz tif tiff ttf wasm wav webm webp whl
        woff woff2 xz zip zst
    """,
}
_SETTINGS = ("cfg", "conf", "csv", "ini", "json", "properties", "toml", "txt", "xml", "yaml", "yml")
_STAGES = ("dev", "development", "local", "prod", "production", "staging", "test")
_PATTERNS = {
    KEY: ["id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "ssh_host_*_key", "authorized_keys"],
    CREDENTIALS: [
        *(f"{stem}.{suffix}" for stem in ("*credentials", "*secrets", "secret", "*passwords") for suffix in _SETTINGS),
        *(f"*env.{stage}" for stage in (*_STAGES, "bak", "backup", "old")),
        *("credentials", "secrets", "kubeconfig", "htpasswd", "_netrc", "pgpass.conf", "wp-config.php", "token.json"),
        *("auth.json", "logins.json", "client_secret*.json", "*accesskeys.csv", "*.tfstate.backup", "*.tfvars.json"),
        *("*secret[_-]key", "*api[_-]key", "*api[_-]key.txt", "*api[_-]keys.txt", "token.txt", "cookies.txt"),
        *("*.env.json", "env.json", "*credentials.yml.enc", "*secrets.*.yaml", "*secrets.*.json", "*passwords.xlsx"),
    ],
    LOCK_FILE: [
        *("*[.-]lock.json", "*-lock.yaml", "npm-shrinkwrap.json", "go.sum", "go.work.sum"),
        *("package.resolved", "pylock*.toml"),
    ],
    MINIFIED: ["*[.-]min.js", "*[.-]min.mjs", "*[.-]min.css", "*.js.map", "*.mjs.map", "*.css.map", "*.ts.map"],
}
_REASON_BY_SUFFIX = {suffix: reason for reason, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_MATCHERS = {reason: re.compile("|".join(map(translate, patterns))).match for reason, patterns in _PATTERNS.items()}
# Most names end otherwise, which spares them the patterns.
_PATTERN_SUFFIXES = {pattern.rpartition(".")[2] for patterns in _PATTERNS.values() for pattern in patterns}

_CONTROL_CODES = re.compile("[\0-\x06\x10-\x19\x1c-\x1f]")
_BUNDLE_SUFFIXES = (".js", ".mjs", ".cjs", ".css")
_GLANCE_BYTES = 8192
_CHUNK_BYTES = 1 << 20
_MINIFIED_LINE = 500  # the mean length of a line, in characters


def reason_by_name(name: str) -> str | None:
    """Return why a file with this name is skipped, if it is."""
    name = name.lower().removesuffix(".gz")
    _, dot, suffix = name.rpartition(".")
    if dot and suffix in _REASON_BY_SUFFIX:
        return _REASON_BY_SUFFIX[suffix]
    if dot and suffix not in _PATTERN_SUFFIXES:
        return None
    return next((reason for reason, matches in _MATCHERS.items() if matches(name)), None)


def reason_by_format(format: Format, size: int) -> str | None:
    """Return why a file that only its reader can judge is skipped, if it is."""
    if not format.is_available:
        return MISSING_EXTRA
    return None if size else EMPTY


def reason_by_content(file: File, format: Format | None) -> str | None:
    """Return why a file that should hold text is skipped, if it is."""
    content = file.read(_CHUNK_BYTES)
    encoding = json.detect_encoding(content)  # all that matters here is ASCII, in whichever width
    text = content.decode(encoding, "ignore")
    if _CONTROL_CODES.search(text, 0, _GLANCE_BYTES):
        return BINARY
    if file.name.lower().endswith(_BUNDLE_SUFFIXES) and len(text) > _MINIFIED_LINE * (text.count("\n") + 2):
        return MINIFIED
    if format and not (format.is_table or format.unit == "lines"):
        return None  # its reader extracts the text, and a key is cut out of that
    while not has_private_key(text):
        if not (more := file.read(_CHUNK_BYTES)):
            return None
        content = content[-_GLANCE_BYTES:] + more
        text = content.decode(encoding, "ignore")
    return KEY
