"""A saved run: one Parquet file that carries its settings in its metadata."""

import json
import zlib
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastduel.engine.experiment import KEY_COLUMNS
from fastduel.storage.feature_files import load_features, save_features
from fastduel.storage.headers import RUN_FORMAT, RunHeader, check_format, checked
from fastduel.storage.migrations.upgrades import upgrade_run
from fastduel.support.checks import InputError
from fastduel.support.files import AlreadyExistsError, atomic_write, check_writable
from fastduel.support.formats import (
    DAMAGE,
    MANIFEST_FILE,
    RUN_FILE,
    header_of,
    open_parquet,
    write_tables,
)


def check_destination(folder: Path, overwrite: bool) -> None:
    check_writable(folder)
    if (folder / MANIFEST_FILE).exists():
        raise AlreadyExistsError(f"{folder} holds a sweep; choose another folder")
    if (folder / RUN_FILE).exists() and not overwrite:
        raise AlreadyExistsError(
            f"{folder} already holds results; choose another folder, or replace them with "
            f"--overwrite (overwrite=True in Python)"
        )


def save_run(folder: Path, curves: pa.Table, settings: dict[str, Any], overwrite: bool) -> None:
    check_destination(folder, overwrite)
    save_features(folder, [settings["problem"]])
    with atomic_write(folder / RUN_FILE, replace=overwrite) as file:
        header = {**settings, "format": "run", "format_version": RUN_FORMAT}
        header["table_checksum"] = _table_checksum(curves)
        write_tables(file, [curves], header | {"checksum": _checksum(header)})


def _checksum(header: dict[str, Any]) -> int:
    """Return the header's CRC-32, since Parquet's own checksums do not cover the footer."""
    return zlib.crc32(json.dumps(header).encode())


def _table_checksum(curves: pa.Table) -> int:
    """Return the values' CRC-32, since a flipped bit in a page's header can change them."""
    policies = curves["policy"].combine_chunks().dictionary_encode()
    checksum = zlib.crc32(json.dumps(policies.dictionary.to_pylist()).encode())
    for column in (policies.indices, *curves.drop_columns("policy").columns):
        checksum = zlib.crc32(column.to_numpy(zero_copy_only=False).tobytes(), checksum)
    return checksum


def load_run(path: Path) -> tuple[pa.Table, RunHeader]:
    file = path / RUN_FILE if path.is_dir() else path
    if path.is_dir() and not file.exists():
        raise InputError(f"{path} holds no results; give a folder that save or --out wrote")
    file.open("rb").close()  # so that an OSError below means damage, not a missing file
    try:
        with open_parquet(file) as parquet:
            stored = header_of(parquet)
            check_format(stored, "run", RUN_FORMAT, file)
            if "checksum" in stored and stored.pop("checksum") != _checksum(stored):
                raise ValueError("its settings fail their checksum")
            table_checksum = stored.pop("table_checksum", None)
            header: RunHeader = checked(upgrade_run(stored), RunHeader)
            curves = parquet.read().replace_schema_metadata()
        rows = len(header["policies"]) * header["replicates"] * len(header["checkpoints"])
        if not 0 < len(curves) == rows or curves.column_names != [*KEY_COLUMNS, *header["metrics"]]:
            raise ValueError("its table does not match its settings")
        if table_checksum not in (None, _table_checksum(curves)):
            raise ValueError("its table fails its checksum")
    except InputError:
        raise
    except (*DAMAGE, OSError) as error:
        raise InputError(
            f"{file} is damaged or is not Parquet ({error}); restore it or run again"
        ) from None
    load_features(file.parent, [header["problem"]])
    return curves, header
