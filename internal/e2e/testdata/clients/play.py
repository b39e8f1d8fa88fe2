"""Plays the visits on its input through the Python client, to the service that its argument names."""

import json
import sys

import evenhand

client = evenhand.Client(sys.argv[1], timeout=60)
for visit in json.load(sys.stdin):
    unit, request = visit["Unit"], visit["Request"]
    decision = client.assign("e", unit, {"country": visit["Country"], "age": visit["Age"], "member": visit["Member"]})
    client.predicted_all(decision, request, visit["Scores"])
    client.track("label", None, visit["Label"], request=request)
    if visit["Spent"]:
        client.alias(unit, visit["Account"])
        client.track("purchase", visit["Account"], visit["Spent"], id=request, attributes={"gift": visit["Gift"]})
if not client.close(60):
    sys.exit("events were lost")
