import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def test_a_folder_is_one_table_in_natural_order(read, tmp_path):
    for year, part, values in [(2023, 2, [1]), (2023, 10, [2.5]), (2024, 1, [3, 4])]:
        (folder := tmp_path / f"year={year}").mkdir(exist_ok=True)
        pq.write_table(pa.table({"x": values}), folder / f"part-{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read(tmp_path).to_dict("list") == {"x": [1, 2.5, 3, 4], "year": [2023, 2023, 2024, 2024]}

    pq.write_table(pa.table({"x": [1], "extra": [1]}), tmp_path / "year=2024" / "part-2.parquet")
    with pytest.raises(ValueError, match=r"part-2\.parquet.*'extra'"):
        read(tmp_path)
