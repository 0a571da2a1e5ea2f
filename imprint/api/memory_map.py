"""Memories, files and concepts as a graph that is ready to draw."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from imprint.api.entries import Label, Offset, Scope


class DrawMap(Scope, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=200)] = 90  # memories
    offset: Offset = 0
    files: bool = True
    concepts: bool = True
    file: Label = ""  # a part of a path, in any case: only what is about such files


class Node(Struct, frozen=True, kw_only=True):
    type: Literal["memory", "file", "concept"]
    id: str  # an entry's id, a path or a concept
    label: str
    x: float
    y: float
    degree: int
    cluster: int
    found: bool = False  # a file that `file` asked for


class Cluster(Struct, frozen=True, kw_only=True):
    name: str  # its top concepts
    concept: str  # the first of them
    memories: list[str]


class MemoryMap(Struct, frozen=True, kw_only=True):
    nodes: list[Node]
    edges: list[tuple[int, int]]  # by position in `nodes`
    clusters: list[Cluster]
    total: int  # memories on all pages


class NameCluster(Struct, frozen=True):
    ids: Annotated[list[Label], Meta(min_length=1, max_length=200)]


class ClusterName(Struct, frozen=True):
    name: str
    by: Literal["model", "concepts"]
