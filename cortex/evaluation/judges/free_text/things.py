"""Which nouns name the same kind of thing. A noun that is not listed here is a kind of its own."""

from __future__ import annotations

SCENE = "scene"  # the whole picture
ANYTHING = "object"
GROUND = "ground"

# The things of street and aerial pictures. These words are nouns wherever they stand.
CLASSES = {
    "person": """person people man men woman women guy lady kid child children boy girl someone somebody anyone
        pedestrian individual adult couple crowd worker male female human head gentleman folk student walker cyclist
        driver group figure family everyone ppl passenger bystander officer teenager baby customer waiter waitress
        jogger runner shopper tourist visitor rider skier surfer player guard policeman vendor toddler passerby
        hiker skater swimmer chef spectator commuter biker motorcyclist bicyclist arm leg elbow knee""",
    "vehicle": """vehicle car truck van suv bus pickup sedan jeep minivan wagon taxi cab motorcycle motorbike
        automobile auto hatchback lorry traffic trailer tractor bike bicycle scooter coupe crossover semi cart moped
        ambulance camper caravan convertible""",
    "building": """building house villa mansion home construction structure factory bungalow cottage residence
        warehouse apartment shed hut cabin dwelling edifice community neighborhood neighbourhood village settlement
        architecture facility housing estate subdivision suburb townhouse barn chalet hangar garage greenhouse
        farmhouse skyscraper school depot mall outbuilding lodge town""",
    "road": """road path street crossroad crossing roadway highway lane driveway pathway trail track route roundabout
        junction curve intersection avenue alley footpath asphalt motorway freeway expressway flyover overpass underpass
        viaduct interchange ramp boulevard bypass walkway carriageway""",
    "vegetation": """vegetation tree forest wood woods plant grass bush shrub meadow grassland lawn woodland greenery
        jungle orchard weed grove pasture hedge hedgerow foliage vineyard vine crop scrub shrubbery thicket
        undergrowth plantation sapling pine oak palm""",
    "water": "water pond lake pool river reservoir canal lagoon stream creek waterway",
    GROUND: """ground bareland land desert clearing wasteland field soil space area site plot region parcel terrain
        landscape zone farmland countryside valley hillside dirt earth tract lot cropland place spot""",
    ANYTHING: "object thing something item",
}
CLASS_OF = {word: name for name, words in CLASSES.items() for word in words.split()}

# Nouns of several words, in the notation of `vocabulary.expand`.
COMPOUNDS = {
    "parking lot": "parking {lot|lots|area|areas}, car {park|parks}, {carpark|carparks}",
    "building": """{residential|urban|suburban|industrial|commercial|built up} {area|areas|district|districts|zone|
        zones|use|complex|block|blocks|park|units|properties}, {housing|residential} {development|developments}""",
    "vehicle": "pick up",
    GROUND: "land {use|cover}",
    "road": "cul de {sac|sacs}",
    "paving": "{paved|asphalt|concrete} {area|areas|surface|surfaces|lot}",
    "water": "{body|bodies} of water",
    "vegetation": "{green|wooded|forested|grassy|vegetated} {area|areas|space|spaces|land|cover}, tree {canopy|line}",
}

# Other everyday things, by the first of their names.
SYNONYMS = """sofa couch settee; cup mug; bag handbag purse backpack rucksack; umbrella parasol sunshade;
    rug carpet mat; television tv; phone smartphone cellphone; cushion pillow; bin trashcan dustbin wastebasket;
    hat cap beanie; jacket coat; shirt tshirt blouse; trousers pants jeans; glasses spectacles eyeglasses sunglasses;
    shoe sneaker boot; boat ship vessel yacht sailboat; plane airplane aeroplane aircraft jet; dog puppy; cat kitten;
    rock stone boulder; sign signpost signboard; fence railing; curtain drape; mailbox postbox letterbox;
    sidewalk pavement; kerb curb; picture painting photo photograph artwork; text writing lettering word;
    background backdrop; table desk; box carton crate; flower blossom; lamp lantern; bridge footbridge;
    streetlight lamppost; fridge refrigerator; rooftop roof; cube block; sphere ball;
    railway railroad rail"""
SYNONYM_OF = {word: group.split()[0] for group in SYNONYMS.split(";") for word in group.split()}

# A broad word agrees with each of its members.
MEMBERS = {
    "development": {"building", "road", "parking lot", "paving"},
    "paving": {"road", "parking lot", "sidewalk"},
    "land cover": {"vegetation", "building"},
    "animal": {"dog", "cat", "bird", "horse", "cow", "sheep", "duck", "elephant", "giraffe", "zebra", "bear", "deer"},
    "furniture": {"chair", "table", "sofa", "bench", "stool", "bed", "shelf", "cabinet", "armchair"},
    "clothing": {"shirt", "jacket", "trousers", "dress", "skirt", "apron", "vest", "sweater", "hat"},
    "fruit": {"apple", "banana", "orange", "pear", "lemon", "grape"},
    "chair": {"armchair"},
}
# People disagree about these, so one does not contradict the other.
CLOSE_COLORS = [{"gray", "white"}, {"cyan", "blue"}, {"cyan", "green"}, {"pink", "purple"}]
BUILT = ("building", "road", "parking lot", "water")  # "a road with houses appears" adds both
LAND_COVER = ("vegetation", GROUND)  # what building on it takes away
UNCOUNTED = ("vegetation", "water", GROUND, "development", "paving", "land cover", "furniture", "clothing")

# In "a flyover structure" and "the road network", the word before one of these names the thing.
LIGHT_NOUNS = set(
    """structure area section segment network system complex unit cluster row patch cover coverage body group facility
    site zone region space object item thing shape layout density count number surface portion stretch footprint
    infrastructure block figure land plot level branch""".split()  # noqa: SIM905
)
PICTURE_NOUNS = {"picture", "image", "photo", "photograph", "pic", "scene", "frame", "shot", "view"}
# These say where. One is a clause's subject only if nothing else is.
POSITION_NOUNS = PICTURE_NOUNS | set(
    """side corner end edge part half background foreground backdrop one ones others portion distance bit way""".split()  # noqa: SIM905
)
# Words about the answer itself, as in "Summary" or "after careful comparison".
ANSWER_NOUNS = set(
    """summary answer analysis conclusion caption description observation comparison overview result note detail
    response inspection examination review glance breakdown list finding assistant output step""".split()  # noqa: SIM905
)
# How the picture was taken. A caption that mentions these beside a real change does not claim a second one.
CONDITIONS = set(
    """scene camera angle viewpoint perspective shadow season weather resolution quality framing sunlight daylight
    tone reflection noise""".split()  # noqa: SIM905
)


def same_thing(first: str, second: str) -> bool:
    if first == second:
        return True
    if ANYTHING in (first, second):
        return not CONDITIONS & {first, second}
    return second in MEMBERS.get(first, ()) or first in MEMBERS.get(second, ())


def with_article(thing: str) -> str:
    if thing == SCENE:
        return "the scene"
    if thing in UNCOUNTED:
        return thing
    return f"an {thing}" if thing[0] in "aeiou" else f"a {thing}"
