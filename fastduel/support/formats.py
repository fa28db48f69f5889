"""What all stored formats share: a versioned JSON header, and Parquet that carries one."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from fastduel.support.checks import InputError

RUN_FILE, MANIFEST_FILE = "curves.parquet", "sweep.json"
METADATA_KEY = b"fastduel"
# What a parser may raise on broken bytes, and our own code on a header that lacks something.
DAMAGE = (pa.ArrowException, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def check_format(header: Any, kind: str, newest: int, path: Path) -> None:
    """Refuse a header that is not ours, or that a later release wrote."""
    if not isinstance(header, dict) or header.get("format") != kind:
        raise InputError(f"{path} is not a fastduel {kind}; give a path that fastduel saved")
    version = header.get("format_version")
    if version not in range(1, newest + 1):
        raise InputError(
            f"{path} has {kind} format version {version!r}, and this release reads versions up "
            f"to {newest}; upgrade fastduel"
        )


def check_shape(data: Any, shape: Any, place: str = "the header") -> None:
    """`shape` is a type, a dict of the shapes of required keys, or a list of its items' shape."""
    kind: Any = type(shape) if isinstance(shape, dict | list) else shape
    if not isinstance(data, kind):
        raise ValueError(f"{place} is missing or of the wrong type")
    for key in shape if isinstance(shape, dict) else ():
        check_shape(data.get(key, ...), shape[key], repr(key))
    for item in data if isinstance(shape, list) else ():
        check_shape(item, shape[0], f"an item of {place}")


def write_tables(
    file: BinaryIO, tables: Sequence[pa.Table], header: dict[str, Any], whole_groups: bool = False
) -> None:
    """As Parquet, with our header. `whole_groups` makes each table exactly one row group."""
    import pyarrow.parquet as pq

    schema = tables[0].schema
    with pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        use_dictionary=[name for name in schema.names if not name.endswith(("regret", "error"))],
        write_page_checksum=True,
        store_schema=False,
    ) as writer:
        for table in tables:
            writer.write_table(table, len(table) if whole_groups else None)
        writer.add_key_value_metadata({METADATA_KEY: json.dumps(header)})


def open_parquet(source: Any) -> Any:
    import pyarrow.parquet as pq

    limits = {"page_checksum_verification": True, "thrift_string_size_limit": 2**31 - 1}
    return pq.ParquetFile(source, **limits)


def header_of(parquet: Any) -> Any:
    return json.loads((parquet.metadata.metadata or {}).get(METADATA_KEY, b"null"))
