"""A saved run: one Parquet file that carries its settings in its metadata."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from fastduel.analysis.series import REGRETS
from fastduel.engine.curves import KEY_COLUMNS
from fastduel.support.checks import InputError
from fastduel.support.files import AlreadyExistsError, atomic_write, check_writable
from fastduel.support.formats import (
    DAMAGE,
    MANIFEST_FILE,
    RUN_FILE,
    check_format,
    check_shape,
    header_of,
    open_parquet,
    write_tables,
)
from fastduel.sweeps.manifest import POLICY_SHAPE, PROVENANCE_SHAPE

RUN_FORMAT = 1
_SHAPE = {
    **PROVENANCE_SHAPE,
    **dict.fromkeys(("horizon", "replicates", "seed"), int),
    "gap": str,
    "checkpoints": [int],
    "problem": dict,
    "policies": [POLICY_SHAPE],
}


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
    with atomic_write(folder / RUN_FILE, replace=overwrite) as file:
        write_tables(file, [curves], {**settings, "format": "run", "format_version": RUN_FORMAT})


def load_run(path: Path) -> tuple[pa.Table, dict[str, Any]]:
    file = path / RUN_FILE if path.is_dir() else path
    if path.is_dir() and not file.exists():
        raise InputError(f"{path} holds no results; give a folder that save or --out wrote")
    file.open("rb").close()  # so that an OSError below means damage, not a missing file
    try:
        with open_parquet(file) as parquet:
            check_format(header := header_of(parquet), "run", RUN_FORMAT, file)
            check_shape(header, _SHAPE)
            curves = parquet.read().replace_schema_metadata()
        rows = len(header["policies"]) * header["replicates"] * len(header["checkpoints"])
        if not 0 < len(curves) == rows or not {*KEY_COLUMNS, *REGRETS} < {*curves.column_names}:
            raise ValueError("its table does not match its settings")
    except InputError:
        raise
    except (*DAMAGE, OSError) as error:
        raise InputError(
            f"{file} is damaged or is not Parquet ({error}); restore it or run again"
        ) from None
    return curves, header | {"metrics": curves.column_names[len(KEY_COLUMNS) :]}
