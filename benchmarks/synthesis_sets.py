"""The benchmark's tables, their public domains, and the codes in which every method is scored."""

import json
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

BLOCKS = 16
"""Location is scored, and given to the peers, as one of BLOCKS x BLOCKS equal parts of the region."""

PLACES = ["street", "residence", "education", "open space", "retail", "transportation", "leisure", "other", "vehicle"]
PLACES += ["government", "healthcare", "commercial", "hotel"]
VENUES = ["Food", "Shop & Service", "Travel & Transport", "Residence", "Professional & Other Places", "Event"]
VENUES += ["Outdoors & Recreation", "Nightlife Spot", "Arts & Entertainment", "College & University"]
CHICAGO = {"loc_cat": PLACES, "district": list(range(1, 32)), "year": list(range(2010, 2020)), "hour": 24, "weekday": 7}
FOURSQUARE = {
    "day": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
    "hour": 24,
    "poi": VENUES,
    "price": [-999, 1, 2, 3, 4],
    "rating": 11,
    "weather": ["Clouds", "Clear", "Rain", "Fog", "Unknown", "Snow"],
}


@dataclass
class Case:
    frame: pd.DataFrame
    domain: dict
    region: tuple | None = None
    person: str | None = None
    sizes: dict = field(init=False)

    def __post_init__(self):
        self.sizes = {name: each if isinstance(each, int) else len(each) for name, each in self.domain.items()}
        self.sizes |= {"place": BLOCKS**2} if self.region else {}

    def coded(self, frame):
        """Each column as whole numbers from 0. A value that the domain does not list gets a code of its own."""
        codes = {}
        for name, listed in self.domain.items():
            if isinstance(listed, int):
                codes[name] = frame[name].fillna(listed).to_numpy(int)
            else:
                found = pd.Index(map(str, listed)).get_indexer(frame[name].astype(str))
                codes[name] = np.where(found < 0, len(listed), found)
        if self.region:
            lon, lat = (frame.lon, frame.lat) if "lon" in frame else frame.to_crs(4326).get_coordinates().T.to_numpy()
            west, south, east, north = self.region
            across, up = (np.asarray(lon) - west) / (east - west), (np.asarray(lat) - south) / (north - south)
            i, j = (np.clip(each * BLOCKS, 0, BLOCKS - 1).astype(int) for each in (across, up))
            codes["place"] = i * BLOCKS + j
        return pd.DataFrame(codes)


def cases(folder):
    nltcs = pd.read_csv(folder / "nltcs.csv")
    chicago = pd.read_parquet(folder / "chicago_assaults.parquet")
    chicago = chicago.assign(year=chicago.time.dt.year, hour=chicago.time.dt.hour, weekday=chicago.time.dt.day_of_week)
    visits = pd.read_parquet(folder / "foursquare_nyc.parquet")
    visits["rating"] = visits.rating.clip(0).round().astype(int)
    new_york = (-74.26, 40.49, -73.69, 40.92)
    visits = visits[visits.lon.between(*new_york[::2]) & visits.lat.between(*new_york[1::2])]
    return {
        "adult": Case(pd.read_csv(folder / "adult.csv"), json.loads((folder / "adult-domain.json").read_text())),
        "nltcs": Case(nltcs, dict.fromkeys(nltcs, 2)),
        "chicago_assaults": Case(chicago, CHICAGO, (-87.95, 41.64, -87.52, 42.03)),
        "foursquare_nyc, by row": Case(visits, FOURSQUARE, new_york),
        "foursquare_nyc, by person": Case(visits, FOURSQUARE, new_york, "unit"),
    }
