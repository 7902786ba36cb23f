"""Parquet files, in which a repeated value takes no room until it is read."""

import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read import limits


def read_parquet(name: str, data: bytes) -> pd.DataFrame:
    """Return a file's table, unless it is past a limit."""
    try:
        _check_size(name, data)
        return pd.read_parquet(pa.BufferReader(data))
    except InputError:
        raise
    except Exception as error:  # a damaged file fails in Arrow, in Thrift or in pandas' own metadata
        raise InputError(f"{name}: this Parquet file is damaged or cut short. Export it again.") from error


def _check_size(name: str, data: bytes) -> None:
    layout = parquet.read_metadata(pa.BufferReader(data))
    groups = map(layout.row_group, range(layout.num_row_groups))
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    limits.check_table(name, layout.num_rows, sum(chunk.num_values for chunk in chunks))
    limits.check_whole(name, sum(chunk.total_uncompressed_size for chunk in chunks))
    texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page]
    if sum(chunk.num_values * chunk.total_uncompressed_size for chunk in texts) > limits.MAX_WHOLE_BYTES:
        coded = sorted({chunk.path_in_schema for chunk in texts})
        file = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=coded)
        size = 0
        for group in range(layout.num_row_groups):
            columns = file.read_row_group(group).columns
            size += sum(_decoded_size(array) for column in columns for array in column.chunks)
            limits.check_whole(name, size)


def _decoded_size(array: pa.Array) -> int:
    """Return the bytes that an array takes once each text is written out wherever it is used."""
    if isinstance(array, pa.StructArray):
        return sum(map(_decoded_size, array.flatten()))
    if pa.types.is_nested(array.type):
        return _decoded_size(array.values)
    if isinstance(array, pa.DictionaryArray) and not pa.types.is_primitive(array.type.value_type):
        return int(compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    return int(array.nbytes)
