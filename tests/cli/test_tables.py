"""Metadata on the command line, and results as tables."""

import csv
import json
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest
from support import write_lines

CATALOGUE = [
    "sku,name,team,price",
    "007,Crème brûlée torch,kitchen,19.90",
    "008,Blowtorch for crème brûlée,kitchen,25",
    "009,=Garden hose,garden,12",
]


@pytest.fixture
def shop(cli):
    cli("index", write_lines(Path("catalogue.csv"), CATALOGUE), "--text", "name", "--id", "sku")
    return cli


def read_table(name):
    if name.endswith(".parquet"):
        return pyarrow.parquet.read_table(name).to_pylist()
    if name.endswith(".xlsx"):
        header, *rows = openpyxl.load_workbook(name).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    return list(csv.DictReader(Path(name).read_text(encoding="utf-8-sig").splitlines()))


def ids(cli, where):
    return [row["id"] for row in json.loads(cli("list", "--where", where, "--format", "json").stdout)]


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet"])
def test_one_list_is_matched_against_another(shop, output):
    orders = write_lines(Path("orders.csv"), ["order;product;team", "A1;Brûlée torch;north", "A2;Water pipe;south"])
    shop("query", "--file", orders, "--text", "product", "--id", "order", "-k", 1, "-o", output)
    columns = ("query_id", "query", "query_team", "id", "team")
    assert [[row[column] for column in columns] for row in read_table(output)] == [
        ["A1", "Brûlée torch", "north", "007", "kitchen"],
        ["A2", "Water pipe", "south", "009", "garden"],
    ]


@pytest.mark.parametrize("command", [["list"], ["cluster", "-k", 2], ["query", "torch"]], ids=lambda words: words[0])
def test_each_field_has_a_column(shop, command):
    shop(*command, "-o", "out.xlsx")
    rows = {row["id"]: (row["text"], row["team"], row["price"]) for row in read_table("out.xlsx")}
    assert rows["007"] == ("Crème brûlée torch", "kitchen", "19.90")
    assert rows["009"][:2] == ("=Garden hose", "garden")


def test_pairs_have_both_texts_and_their_fields(shop):
    shop("duplicates", "--pairs", "--threshold", 0.5, "-o", "pairs.csv")
    [pair] = read_table("pairs.csv")
    assert (pair["first_text"], pair["second_text"]) == ("Crème brûlée torch", "Blowtorch for crème brûlée")
    assert (pair["first_price"], pair["second_place"]) == ("19.90", "catalogue.csv:3")


def test_an_output_never_replaces_the_queries(shop):
    orders = write_lines(Path("orders.csv"), ["text", "A torch"])
    shop("query", "--file", orders, "-o", orders, code=2)
    assert orders.read_text() == "text\nA torch\n"


def test_fields_counts_values_and_a_near_miss_is_named(shop):
    [team] = json.loads(shop("fields", "team", "--where", "price>15", "--format", "json").stdout)
    assert team["values"] == [["kitchen", 2]]
    assert '"kitchen"' in shop("query", "torch", "--where", "team=Kitchn").stderr


def test_updates_and_tags_outlast_a_sync(shop):
    assert "Updated 2 documents" in shop("update", "--where", "team=kitchen", "--set", "stock=3").stderr
    shop("update", "008", "--unset", "team")
    shop("index", "catalogue.csv", "--metadata", "shop=main")
    write_lines(Path("catalogue.csv"), [*CATALOGUE, "010,Rake,garden,9"])
    assert "encoded 1 passage" in shop("index").stderr
    assert ids(shop, "stock>2") == ["007", "008"]
    assert ids(shop, "team=kitchen") == ["007"]
    assert len(ids(shop, "shop=main")) == 4
