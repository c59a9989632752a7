uint16 id                  # the label on `segmentation`; it never changes. 0 for a ready-made gesture
string name
std_msgs/ColorRGBA color
uint16 examples            # 0 for a ready-made gesture
string gives_way_to        # of a ready-made gesture: the taught one that is reported in its place
string sensors             # of a taught gesture, its examples by sensor: "3 radar, 2 depth"
