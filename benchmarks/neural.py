"""Epoch times of the neural models, and DyHGCN against its plain method and on a large log.

python benchmarks/neural.py epochs --data DATA [--dataset twitter]... [--model ndm]...
python benchmarks/neural.py plain --data DATA [--dataset twitter]...
python benchmarks/neural.py large [--events 1000000 --users 100000]
"""

import argparse
import resource
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy, pad, scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence

import spreadcast as sc
from spreadcast.cascade.neural.graphs import complete_intervals
from spreadcast.cascade.registry import create
from spreadcast.data.community import simulate_community
from spreadcast.data.splits import split, training_for_use

PLAIN_BATCHES = 3


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def epoch_seconds(trainer, batches=None):
    """Wall and CPU seconds of an epoch, or projected from some `batches` after a warm-up."""
    in_all, epoch = len(trainer.objective.shuffled(trainer.random)), trainer.epoch()
    if batches:
        list(islice(epoch, 3))
    wall, cpu = time.perf_counter(), time.process_time()
    scale = in_all / len(list(islice(epoch, batches)))
    return scale * (time.perf_counter() - wall), scale * (time.process_time() - cpu)


def plain_loss(net, matrices, users, times, targets):
    """DyHGCN-S as the paper states it: all users in all snapshots, on padded cascades."""
    settings, follows, snapshots = net.settings, matrices[0], []
    for k, reposts in enumerate(matrices[1:]):
        x = net.vectors(np.arange(net.size))
        for layer in net.layers:
            x_f = layer.follow(follows @ x).relu()
            x_r = layer.repost(reposts @ (x + net.interval_vectors[k])).relu()
            x = layer.fuse(torch.cat([x_f, x_r, x_f * x_r, x_f - x_r], 1))
        snapshots.append(x)
    interval = torch.as_tensor(complete_intervals(net.cuts[:-1], times.numpy()))
    history = torch.stack(snapshots, 1)[users]
    scores = (history @ net.interval_vectors[interval][..., None])[..., 0] / settings.width**0.5
    later = torch.arange(len(snapshots)) > interval[..., None]
    selected = (scores.masked_fill(later, -torch.inf).softmax(-1)[..., None] * history).sum(-2)
    rows = net.own_norm(net.table[users]) + net.graph_norm(selected)
    rows = rows + net.positions(np.arange(users.shape[1]))
    parts = net.attention.query_key_value(rows).view(*users.shape, 3, settings.heads, -1)
    heads = scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4), is_causal=True)
    rows = net.attention_norm(rows + net.attention.merge(heads.transpose(1, 2).flatten(2)))
    rows = net.decoder_norm(rows + net.decoder(rows).relu())
    return cross_entropy(net.logits(rows.flatten(0, 1)), targets.flatten())


def plain_epoch_seconds(training):
    """Projected from a few batches of 16 cascades, as in the paper."""
    trainer = create("dyhgcn-s", neighbours=None).prepare(training)
    net, sequences = trainer.encoder, training.train.sequences
    blocks = [net.reposts[k * net.size : (k + 1) * net.size] for k in range(len(net.cuts))]
    matrices = [
        torch.sparse_coo_tensor(
            np.stack(m.coords), m.data, m.shape, check_invariants=True
        ).coalesce()
        for m in (block.tocoo() for block in [net.follows, *blocks])
    ]
    seconds = []
    for _ in range(1 + PLAIN_BATCHES):
        chosen = trainer.random.choice(len(sequences), 16, replace=False)
        spans = [slice(sequences.starts[s], sequences.starts[s + 1]) for s in chosen]
        users = [torch.tensor(sequences.user[span]).long() for span in spans]
        times = [torch.tensor(sequences.time[span]) for span in spans]
        targets = [pad(members[1:], (0, 1), value=net.last) for members in users]
        padded = (
            pad_sequence(users, True),
            pad_sequence(times, True),
            pad_sequence(targets, True, -100),
        )
        start = time.perf_counter()
        trainer.update(plain_loss(net, matrices, *padded))
        seconds.append(time.perf_counter() - start)
    return np.mean(seconds[1:]) * len(sequences) / 16


def large(options):
    community = simulate_community(options.users, options.events, follows_per_user=20)
    log = sc.read_cascades(community.events, community.follows)
    training, start = training_for_use(log), time.perf_counter()
    trainer = create("dyhgcn-s").prepare(training)
    print(f"{log}: prepared in {time.perf_counter() - start:.1f} s")
    wall, cpu = epoch_seconds(trainer, options.batches)
    print(f"epoch {wall:.1f} s ({cpu:.1f} CPU s), peak {peak_gb():.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["epochs", "plain", "large"])
    parser.add_argument("--data", type=Path, default=Path("DATA"))
    parser.add_argument("--dataset", action="append")
    parser.add_argument("--model", action="append")
    parser.add_argument("--batches", type=int, help="project an epoch from this many batches")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--users", type=int, default=100_000)
    options = parser.parse_args()
    print(f"{torch.get_num_threads()} threads")
    if options.job == "large":
        return large(options)
    for name in options.dataset or ["memetracker", "twitter"]:
        training = split(sc.read_cascades(options.data / "cascades" / name), "dyhgcn").training
        for model in options.model or ["dyhgcn-s"]:
            wall, cpu = epoch_seconds(create(model).prepare(training), options.batches)
            print(f"{name} {model}: epoch {wall:.1f} s ({cpu:.1f} CPU s), peak {peak_gb():.2f} GB")
        if options.job == "plain":
            small = create("dyhgcn-s", batch_cascades=16, negatives=None).prepare(training)
            alike, plain = epoch_seconds(small, 30)[0], plain_epoch_seconds(training)
            print(f"  at 16 cascades a batch and the full softmax: {alike:.1f} s")
            print(
                f"  plain: {plain:.0f} s, {plain / wall:.0f} and {plain / alike:.0f} times as long"
            )


if __name__ == "__main__":
    main()
