"""`spreadcast seeds`."""

from typing import Annotated, Any

from typer import Option

from spreadcast.cli import graph_options as shared
from spreadcast.cli import options
from spreadcast.cli.destinations import keep_apart
from spreadcast.cli.output import emit


@options.reads_events
def seeds(
    graph_file: shared.GraphFile,
    k: Annotated[int, Option("-k", min=1, help="How many seeds to choose.")] = 10,
    model: shared.Model = "ic",
    probability: shared.Probability = None,
    log: shared.Log = None,
    block: shared.Block = None,
    block_file: shared.BlockFile = None,
    rng: options.Rng = 0,
    threads: shared.Threads = None,
    format: options.FormatOption = None,
    output: options.Output = None,
    report: options.Report = None,
    save_graph: shared.SaveGraph = None,
    undirected: shared.Undirected = False,
    reverse: shared.Reverse = False,
    source_column: shared.SourceColumn = None,
    target_column: shared.TargetColumn = None,
    **reading: Any,
) -> None:
    """Choose the k starting nodes from which activity spreads furthest."""
    from spreadcast.simulation.seeds import choose_seeds

    keep_apart([output, save_graph, report], [graph_file, log, block_file])
    graph = shared.load_graph(
        graph_file,
        log,
        save_graph,
        reading,
        probability=probability,
        undirected=undirected,
        reverse=reverse,
        source_column=source_column,
        target_column=target_column,
    )
    blocked = shared.listed_nodes(graph, block, block_file)
    chosen = choose_seeds(graph, k, model, rng, threads, block=blocked)
    emit(chosen, format, output)
    if report:
        from spreadcast.report.simulation import seeds_page

        how = {"model": model, "rng": rng, "threads": threads, "block": blocked}
        seeds_page(graph, chosen, learned=bool(log), **how).write(report)
