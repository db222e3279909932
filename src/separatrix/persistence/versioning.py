"""Versioned JSON files, validated against the frozen schema of their version."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec

from separatrix import __version__
from separatrix.exceptions import InputError
from separatrix.io.atomic import PathLike, as_path


def require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


class _Header(msgspec.Struct):
    format: Any = None
    format_version: Any = None


@dataclass(frozen=True)
class FileFormat:
    """A kind of JSON file, such as "model", with one frozen schema for each version.

    A schema describes the fields that follow the header (`format`, `format_version` and
    `written_by`).
    """

    kind: str
    schemas: Mapping[int, type[msgspec.Struct]]

    @property
    def name(self) -> str:
        return f"separatrix-{self.kind}"

    @property
    def signature(self) -> str:
        """The text by which `io.atomic` recognizes a file of this kind."""
        return f'"format": "{self.name}"'

    def to_builtins(self, document: msgspec.Struct) -> dict[str, Any]:
        """Return the header and the fields of `document` as JSON-compatible values."""
        return self.build_header(type(document)) | msgspec.to_builtins(document)

    def build_header(self, schema: type[msgspec.Struct]) -> dict[str, Any]:
        (version,) = (version for version, known in self.schemas.items() if known is schema)
        return {
            "format": self.name,
            "format_version": version,
            "written_by": f"separatrix {__version__}",
        }

    def encode(self, document: msgspec.Struct) -> str:
        return msgspec.json.format(msgspec.json.encode(self.to_builtins(document))).decode() + "\n"

    def convert(self, content: Mapping[str, Any]) -> Any:
        """Validate a document that is embedded in another file; raise `ValueError` if invalid."""
        schema = self._select_schema(msgspec.convert(content, _Header), f"Its {self.kind}")
        return msgspec.convert(content, schema)

    @contextmanager
    def read(self, path: PathLike) -> Iterator[Any]:
        """Yield the validated document. A `ValueError` in the block reports the file as damaged."""
        try:
            content = as_path(path).read_bytes().removeprefix(BOM_UTF8)
            header = msgspec.json.decode(content, type=_Header)
        except OSError as error:
            raise InputError(f"Cannot read the {self.kind} {path}: {error.strerror}.") from error
        except msgspec.ValidationError:
            header = _Header()
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path} is damaged, or is not a separatrix {self.kind}: it is not valid JSON."
            ) from error
        try:
            yield msgspec.json.decode(content, type=self._select_schema(header, str(path)))
        except InputError:
            raise
        except (ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{path} is damaged: {error}.") from error

    def _select_schema(self, header: _Header, source: str) -> type[msgspec.Struct]:
        if header.format != self.name:
            raise InputError(f"{source} is not a separatrix {self.kind} file.")
        version, latest_version = header.format_version, max(self.schemas)
        if type(version) is int and version > latest_version:
            raise InputError(
                f"{source} has format version {version}, from a newer separatrix; this one reads "
                f"up to version {latest_version}. Upgrade separatrix to open it."
            )
        require(type(version) is int and version >= 1, "its format version is not valid")
        return self.schemas[version]
