"""Which Python distribution provides which module, without looking at any installation."""

import re
import sys

from ledger.codebase.programs import vocabulary

# The running interpreter lists neither what later versions add nor what they removed.
STANDARD_MODULES = sys.stdlib_module_names | vocabulary(
    """__main__ _typeshed annotationlib compression aifc asynchat asyncore audioop cgi cgitb chunk
    crypt distutils imghdr imp lib2to3 mailcap msilib nis nntplib ossaudiodev pipes smtpd sndhdr
    spwd sunau telnetlib uu xdrlib test"""
)

_MODULES = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "biopython": "bio",
    "djangorestframework": "rest_framework",
    "djangorestframework_simplejwt": "rest_framework_simplejwt",
    "django_filter": "django_filters",
    "dnspython": "dns",
    "faiss_cpu": "faiss",
    "gitpython": "git",
    "google_api_python_client": "googleapiclient",
    "grpcio": "grpc",
    "markdown_it_py": "markdown_it",
    "matplotlib": "mpl_toolkits",
    "mysqlclient": "mysqldb",
    "opencv_contrib_python": "cv2",
    "opencv_python": "cv2",
    "opencv_python_headless": "cv2",
    "pillow": "pil",
    "protobuf": "google",
    "pycryptodome": "crypto",
    "pycryptodomex": "cryptodome",
    "pydispatcher": "pydispatch",
    "pygobject": "gi",
    "pymongo": "bson gridfs",
    "pymupdf": "fitz",
    "pytest": "_pytest",
    "pywin32": "win32api win32con win32com pywintypes",
    "scikit_image": "skimage",
    "scikit_learn": "sklearn",
    "setuptools": "pkg_resources",
    "websocket_client": "websocket",
}

_USED_WITHOUT_IMPORT = re.compile(
    r"gunicorn|uvicorn|uwsgi|waitress|daphne|hypercorn|psycopg|asyncpg|aiosqlite|(?:py)?mysql|lxml"
    r"|html5lib|openpyxl|xlrd|pyarrow|python_multipart|email_validator|tzdata|setuptools|wheel|pip$"
    r"|types_|pytest|\w+_stubs|colorama|cryptography|service_identity|black|ruff|mypy|flake8|isort"
    r"|coverage|pre_commit|tox$|sphinxcontrib|pyreadline|uvloop|greenlet|\w*socks|brotli"
)


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def modules_of(distribution: str) -> set[str]:
    """The top-level names that it may provide, in lower case."""
    name = canonical(distribution)
    bare = re.sub(
        r"^(?:python3?_|py_?|django_|pytest_)|_?(?:py|python|binary|sdk|client)$|\d+$", "", name
    )
    return {
        name,
        re.sub(r"^python3?_", "", name),
        bare,
        bare.replace("_", ""),
        *_MODULES.get(name, "").split(),
    }


def is_in_namespace(distribution: str, package: str) -> bool:
    """Packages such as `google-cloud-storage` and `ruamel.yaml` share their first words."""
    return canonical(distribution).startswith(f"{package.lower()}_")


def is_used_without_import(distribution: str) -> bool:
    """Servers, tools, drivers and plugins, which a command or another package loads."""
    return bool(_USED_WITHOUT_IMPORT.match(canonical(distribution)))
