"""A Dask array gives NumPy's results on our executor. Its argument is a hosts file."""
# mypy: disable-error-code="attr-defined, import-not-found, no-untyped-call"

import sys

import dask
import dask.array
import numpy
import places

import sng

matrix = numpy.random.default_rng(1).integers(100, size=(800, 600)).astype(float)
blocks = dask.array.from_array(matrix, chunks=(400, 300))


def compute() -> list[str]:
    hosts = [dask.delayed(places.host)() for _ in range(8)]
    product, sums, hosts = dask.compute(
        blocks @ blocks.T, blocks.map_blocks(lambda it: it * 2).sum(0), hosts, scheduler=executor
    )
    assert numpy.array_equal(product, matrix @ matrix.T)
    assert numpy.array_equal(sums, 2 * matrix.sum(0))
    return list(hosts)


with sng.Executor(hosts=sys.argv[1] if sys.argv[1:] else None) as executor:
    assert numpy.array_equal(blocks.T.compute(scheduler=executor), matrix.T)
    places.until_all_have_worked(compute)
