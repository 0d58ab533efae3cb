"""What `simulate` and `seeds` share: a graph, its probabilities, and lists of its nodes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from spreadcast.errors import InputError
from spreadcast.files import replacing
from spreadcast.progress import note

if TYPE_CHECKING:
    from spreadcast.data.graph import Graph

GraphFile = Annotated[
    Path,
    Argument(
        metavar="GRAPH",
        help="Edges as source,target,probability; influence runs from source to target. "
        "With --log, follower,followee pairs.",
    ),
]
Model = Annotated[str, Option(help="ic (independent cascade) or lt (linear threshold).")]
Probability = Annotated[
    str | None,
    Option(
        metavar="NUMBER|weighted-cascade|COLUMN",
        help="One number for all edges, 1 / in-degree, or the column that holds them.",
    ),
]
Log = Annotated[Path | None, Option(help="Learn the probabilities from this event log.")]
Block = Annotated[
    list[str] | None,
    Option(metavar="ID,...", help="Nodes that never become active; repeatable."),
]
BlockFile = Annotated[Path | None, Option(help="Nodes to block, one on each line.")]
Undirected = Annotated[bool, Option("--undirected", help="Take each edge both ways.")]
Reverse = Annotated[bool, Option("--reverse", help="Turn each edge around.")]
SourceColumn = Annotated[str | None, Option(help="The column that names the influencer.")]
TargetColumn = Annotated[str | None, Option(help="The column that names the influenced.")]
SaveGraph = Annotated[
    Path | None, Option(help="Also write the edges with their probabilities, as CSV or .parquet.")
]
Threads = Annotated[
    int | None, Option(min=1, help="Default: all cores. The result does not depend on it.")
]


def load_graph(
    path: Path, log: Path | None, save: Path | None, reading: dict[str, Any], **edges: Any
) -> "Graph":
    """`reading` holds the options of `read_cascades`, and `edges` those of `read_graph`."""
    for name, value in (edges if log else reading).items():
        if value not in (None, False):
            raise InputError(
                f"--{name.replace('_', '-')} {'does not go with' if log else 'needs'} --log, "
                "which learns the probabilities from an event log and its follows."
            )
    if log:
        from spreadcast.readers.events import read_cascades
        from spreadcast.simulation.learning import learn_graph

        graph = learn_graph(read_cascades(log, path, **reading))
    else:
        from spreadcast.readers.graphs import read_graph

        graph = read_graph(path, **edges)
    note(f"The graph has {len(graph):,} nodes and {len(graph.target):,} edges.")
    if save:
        from spreadcast.data.export import to_csv

        with replacing(save) as file:
            if save.suffix.lower() == ".parquet":
                graph.table.write_parquet(file)
            else:
                file.write(to_csv(graph.table).encode())
    return graph


def listed_nodes(graph: "Graph", typed: list[str] | None, file: Path | None) -> list[str]:
    from spreadcast.readers.node_lists import read_nodes, split_nodes

    names = [name for text in typed or [] for name in split_nodes(graph, text)]
    return names + (read_nodes(graph, file) if file else [])
