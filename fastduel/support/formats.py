"""The names of stored files, and Parquet that carries a JSON header."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import pyarrow as pa

RUN_FILE, MANIFEST_FILE = "curves.parquet", "sweep.json"
METADATA_KEY = b"fastduel"
# What a parser may raise on broken bytes, and our own code on a header that lacks something.
DAMAGE = (pa.ArrowException, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def write_tables(
    file: BinaryIO,
    tables: Sequence[pa.Table],
    header: Mapping[str, Any],
    whole_groups: bool = False,
) -> None:
    """Write one Parquet file. With `whole_groups`, each table is exactly one row group."""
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

    longest_header = 2**31 - 1
    return pq.ParquetFile(
        source, page_checksum_verification=True, thrift_string_size_limit=longest_header
    )


def header_of(parquet: Any) -> Any:
    return json.loads((parquet.metadata.metadata or {}).get(METADATA_KEY, b"null"))
