import gzip
import io
import pickle

import numpy as np
import pytest

import fastduel as fd
from fastduel.problems.features import Features
from fastduel.problems.features_file import read_features

POOL = np.arange(24.0).reshape(4, 3, 2)


def saved(array, save=np.save):
    file = io.BytesIO()
    save(file, array)
    return file.getvalue()


def only_header(shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    return saved(header, np.lib.format.write_array_header_1_0)


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f4", ">f8", "longdouble", "i1", ">i8", "u2"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_every_type_and_layout_gives_the_same_features(tmp_path, dtype, order, packed):
    (tmp_path / "x").write_bytes(packed(saved(POOL.astype(dtype, order=order))))
    found = read_features(tmp_path / "x")
    assert np.array_equal(found.values, POOL)
    assert found.values.flags.c_contiguous
    assert found.checksum == Features(POOL).checksum != Features(POOL.reshape(3, 4, 2)).checksum


FAULTS = {
    "not an .npy file": b"1,2\n3,4\n",
    "is not an .npy": pickle.dumps(POOL),
    "this is not": b"",
    "an archive": saved(POOL, np.savez),
    "pickled objects": saved(POOL.astype(object)),
    "complex128": saved(POOL + 1j),
    "cut short": saved(POOL)[:-8],
    "more data after its first array": saved(POOL) * 2,
    "10,000,000,000 numbers, and the limit": only_header((10**8, 10, 10)),
    "4,096 features": only_header((10, 4096)),
    "must have the shape": saved(np.ones(5)),
    r"features\[1, 0, 1\] is nan": saved(np.where(POOL == 7, np.nan, POOL)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(tmp_path, message):
    (tmp_path / "x.npy").write_bytes(FAULTS[message])
    with pytest.raises(fd.InputError, match=rf"x\.npy: .*{message}"):
        read_features(tmp_path / "x.npy")


def test_the_spread_of_a_large_pool_is_that_of_the_formula():
    pool = np.random.default_rng(0).normal(size=(30_001, 5, 8))
    assert Features(pool).spread == pytest.approx(pool.var(axis=1, ddof=1).sum(1).mean() ** 0.5)
