"""A radar's trail as a picture from above."""

from matplotlib.figure import Figure

from fewshot_core.viz.trail import Trail

RANGE = 5.0  # metres


def draw_trail(trail: Trail, title: str) -> Figure:
    figure = Figure((5, 5), 100)
    axes, (positions, colours) = figure.subplots(), trail.points()
    axes.scatter(positions[:, 1], positions[:, 0], 14, colours, linewidths=0)
    axes.plot(0, 0, "w^", markersize=14)
    if event := trail.event:
        x, y, _ = event.position
        axes.text(
            y,
            x + 0.5,
            f"{event.name} {event.confidence:.0%}",
            color="white",
            size=15,
            ha="center",
            parse_math=False,
        )
    axes.set(
        xlim=(RANGE / 2, -RANGE / 2),
        ylim=(0, RANGE),
        xlabel="y (m)",
        ylabel="x (m)",
        facecolor="black",
    )
    axes.set_title(title, parse_math=False)
    return figure
