"""Other people's loggers and drivers: hex text, the Industrial Visualizer's JSON, and bags."""

import json

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support.radar import capture

from fewshot_core import GestureRecognizer
from fewshot_core.errors import InputError
from fewshot_core.io.fields import with_fields
from fewshot_core.io.message_types import DEFINITIONS
from fewshot_core.radar.clouds import radar_fields, radar_points_of
from fewshot_core.radar.frame_times import StampChooser
from fewshot_core.radar.recordings import ReadOptions, read_recording

FRAMES = np.random.default_rng(0).uniform([1, -1, -1, -2], [3, 1, 1, 2], (12, 3, 4))
START = 1_700_000_000


def assert_reads_whole(path, **options):
    frames = read_recording(path, ReadOptions(**options))
    np.testing.assert_allclose([frame.points for _, frame in frames], FRAMES, atol=1e-5)
    assert np.diff([time for time, _ in frames]) == pytest.approx(0.1, abs=1e-3)


def in_lines(words):
    return "\r\n".join(" ".join(words[at : at + 16]) for at in range(0, len(words), 16))


HEX_FORMS = {
    "spaces.dat": lambda data: data.hex(" "),
    "labelled.txt": lambda data: "RX: " + data.hex(" ") + " (end)",
    "solid.log": lambda data: data.hex().upper(),
    "cut off.txt": lambda data: "Radar log\n" + data.hex(" ") + " 0",
    "c array.txt": lambda data: ", ".join(f"0x{byte:02X}" for byte in data),
    "lines.hex": lambda data: "\ufeff" + in_lines([f"{byte:x}" for byte in data]),
    "terminal.csv": lambda data: in_lines(data.hex(" ").split()).replace("\n", "\n[12:00:01.5] "),
}


@pytest.mark.parametrize("name", HEX_FORMS)
def test_hex_text_reads_as_the_bytes_do(tmp_path, name):
    (tmp_path / name).write_bytes(HEX_FORMS[name](capture(FRAMES)).encode())
    assert_reads_whole(tmp_path / name)


def visualizer_entry(number):
    rows = [[-y, x, z, velocity, 12, 0, 255] for x, y, z, velocity in FRAMES[number].tolist()]
    data = {"frameNum": number, "pointCloud": [*rows, [0] * 7], "numDetectedPoints": len(rows)}
    return {"frameData": data, "timestamp": 1000 * START + 100 * number}


@pytest.mark.parametrize("cumulative", [False, True])
def test_the_visualizers_folder_is_one_recording(tmp_path, cumulative):
    for number in range(len(FRAMES)):
        entries = [*map(visualizer_entry, range(0 if cumulative else number, number + 1))]
        entries.append({"frameData": {"error": 1}, "timestamp": 0})
        (tmp_path / f"replay_{number + 1}.json").write_text(json.dumps({"data": entries}))
    assert_reads_whole(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"data": [{"frameData": {"pointCl', "cut off"),
        ("[" * 100_000, "not whole JSON"),
        ('{"frames": []}', "not a recording of TI's"),
        ('[{"frameData": {"pointCloud": [[1, 2]]}}]', "not a recording of TI's"),
        ('{"data": []}', "no radar frame"),
    ],
    ids=range(5),
)
def test_other_json_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "log.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_recording(tmp_path / "log.json")


@pytest.fixture(scope="module")
def store():
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, definition in DEFINITIONS.items():
        store.register(get_types_from_msg(definition, name))
    return store


@pytest.fixture
def new(store):
    """Makes a message. A stamp becomes its header."""

    def make(kind, *values, stamp=None):
        if stamp is not None:
            time = make("builtin_interfaces/msg/Time", int(stamp), round(stamp % 1 * 1e9))
            values = (make("std_msgs/msg/Header", time, "radar"), *values)
        return store.types[kind](*values)

    return make


@pytest.fixture
def bag_of(store, tmp_path):
    """Of {topic: [(time of recording, message)]}."""

    def write(topics):
        with Writer(tmp_path / "bag", version=8) as writer:
            for topic, messages in topics.items():
                kind = messages[0][1].__msgtype__
                connection = writer.add_connection(topic, kind, typestore=store)
                for time, message in messages:
                    writer.write(connection, round(time * 1e9), store.serialize_cdr(message, kind))
        return tmp_path / "bag"

    return write


@pytest.fixture
def clouds(new):
    def make(names, stamp_of=lambda time: time):
        fields = [
            new("sensor_msgs/msg/PointField", name, 4 * index, 7, 1)
            for index, name in enumerate(names)
        ]
        messages = []
        for number, points in enumerate(FRAMES):
            rows = np.column_stack([points, points])[:, : len(names)].astype("<f4")
            layout = (1, len(rows), fields, False, rows[0].nbytes, rows.nbytes)
            data = np.frombuffer(rows.tobytes(), np.uint8)
            time = START + number / 10
            cloud = new("sensor_msgs/msg/PointCloud2", *layout, data, True, stamp=stamp_of(time))
            messages.append((time, cloud))
        return messages

    return make


POOR_STAMPS = {
    "zero": lambda _: 0,
    "constant": lambda _: 5.5,
    "whole seconds": int,
    "a frame counter": lambda time: round(10 * (time - START)) + 1,
    "half seconds": lambda time: int(2 * time) / 2,
}


@pytest.mark.parametrize("stamps", POOR_STAMPS)
def test_a_bag_with_useless_stamps_is_timed_by_its_recording(bag_of, clouds, stamps):
    assert_reads_whole(bag_of({"/radar": clouds(["x", "y", "z", "v"], POOR_STAMPS[stamps])}))


@pytest.mark.parametrize("stamps", POOR_STAMPS)
def test_a_live_topic_with_useless_stamps_is_timed_by_arrival(stamps):
    chooser = StampChooser()
    arrivals = START + np.arange(60) / 10
    times = [chooser.time_of(POOR_STAMPS[stamps](arrival), arrival) for arrival in arrivals]
    assert times[2:] == arrivals[2:].tolist()


def test_one_repeated_stamp_does_not_change_a_live_topics_clock():
    chooser = StampChooser()
    stamps = [1.0, 1.1, 1.1, *np.arange(1.2, 5, 0.1)]
    assert [chooser.time_of(stamp, arrival=START) for stamp in stamps] == stamps


@pytest.mark.parametrize(
    "name", ["v_doppler_mps", "Doppler", "doppler_velocity", "RadialSpeed", "v_r", "range_rate"]
)
def test_a_velocity_field_is_known_by_its_name(bag_of, clouds, name):
    radar = clouds(["x", "y", "z", name, "doppler_bin", "vx", "v_r_compensated"])
    assert_reads_whole(bag_of({"/radar": radar, "/camera": clouds(["x", "y", "z", "u", "v"])}))


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["vit"], "Their fields are: x, y, z, vit"), (["speed", "v_r"], "speed and v_r may each")],
)
def test_any_other_velocity_field_can_be_named(bag_of, clouds, names, cause):
    bag = bag_of({"/radar": clouds(["x", "y", "z", *names])})
    with pytest.raises(InputError, match=f"{cause}.*--columns velocity=NAME"):
        read_recording(bag)
    assert_reads_whole(bag, columns=f"velocity={names[0]}")


def test_radar_msgs(bag_of, new):
    def radar_return(x, y, z, velocity):
        distance = np.linalg.norm([x, y, z])
        angles = np.arctan2(y, x), np.arcsin(z / distance)
        return new("radar_msgs/msg/RadarReturn", distance, *angles, velocity, 12.0)

    scans = []
    for number, points in enumerate(FRAMES):
        time = START + number / 10
        returns = [radar_return(*point) for point in points]
        scans.append((time, new("radar_msgs/msg/RadarScan", returns, stamp=time)))
    assert_reads_whole(bag_of({"/scan": scans}))


@pytest.mark.parametrize("package", ["ti_mmwave_rospkg", "ti_mmwave_rospkg_msgs"])
def test_tis_driver_with_one_message_for_each_point(bag_of, clouds, new, package):
    messages = []
    for number, points in enumerate(FRAMES):
        first_id = 3 * (number % 2)  # the driver drops points outside its field of view
        for index, (x, y, z, velocity) in enumerate(points):
            time = START + number / 10 + index / 1e4
            values = (first_id + index, x, y, z, 0.0, velocity, 0, 0.0, 12.0)
            if package == "ti_mmwave_rospkg":
                message = new(f"{package}/msg/RadarScan", *values, stamp=time)
            else:
                message = new(f"{package}/msg/RadarScan", 0, int(time), "radar", *values)
            messages.append((time, message))
    bag = bag_of({"/scan": messages, "/scan_pcl": clouds(["x", "y", "z", "intensity"])})
    assert_reads_whole(bag)
    with pytest.raises(InputError, match="Or give --topic /scan"):
        read_recording(bag, ReadOptions(topic="/scan_pcl"))


def test_a_missing_field_is_named_with_those_that_exist():
    column = np.ones(2, np.float32)
    with pytest.raises(InputError, match=r"'velocity'.*x, y, z"):
        radar_points_of(with_fields(x=column, y=column, z=column))


def test_points_without_an_intensity_are_published_without_nan():
    assert radar_fields(np.ones((1, 4)), np.array([np.nan])).tolist() == [(1, 1, 1, 1, 0)]


def reported_case(data, name):
    """Its frames, and the right values."""
    folder = data / "cases" / f"radar-{name}"
    case = json.loads((folder / "case.json").read_text())
    frames = read_recording(folder / case["input"])
    assert len(frames) == case["right"]["frames"]
    assert np.diff([time for time, _ in frames]) == pytest.approx(0.1, abs=1e-3)
    return frames, case["right"]


@pytest.mark.parametrize(
    "name", ["msgs-scan", "ti-rospkg-bag", "ti-visualizer-json", "velocity-field-name"]
)
def test_reported_formats(data, name):
    frames, right = reported_case(data, name)
    points = np.concatenate([frame.points for _, frame in frames])
    assert len(points) == right["points"]
    assert points[0] == pytest.approx(right["first_point_ros_xyzv"], abs=1e-3)
    assert frames[0][1].intensity[0] == 12


def test_reported_counter_as_timestamp(data):
    frames, right = reported_case(data, "csv-counter-as-timestamp")
    assert sum(len(frame.points) for _, frame in frames) == right["points"]
    _, frame = frames[1]
    x, y, _, _ = frame.points[0]
    assert [-y, x] == pytest.approx(right["first_real_point_ti_xy"])
    assert frame.intensity[0] == right["its_intensity"]


def test_reported_hex_text(data):
    frames, right = reported_case(data, "hex-text-dat")
    assert sum(len(frame.points) for _, frame in frames) == right["points"]
    _, frame = frames[0]
    x, y, z, velocity = frame.points[0]
    assert frame.number == right["first_frame"]
    assert [-y, x, z, velocity] == pytest.approx(right["first_point_ti_xyzv"], abs=1e-6)


def test_reported_repeated_stamps(data):
    frames, right = reported_case(data, "repeated-stamps")
    recognizer = GestureRecognizer(builtin=True, backend="cpu")
    events = [event for time, frame in frames for event in recognizer.push(time, frame.points)]
    assert [event.name for event in events] == right["events"]
