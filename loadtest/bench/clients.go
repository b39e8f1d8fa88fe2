package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
)

// pythonDecision sets the Python client's assign beside the same rule and bucket written out in plain Python.
func (b *bench) pythonDecision() {
	if exec.Command(*python, "-c", "import xxhash").Run() != nil {
		row("Python", "not run: give -python one that has xxhash")
		return
	}
	service := b.serve("python")
	defer service.stop()
	cmd := exec.Command(*python, "-B", "python_decision.py", service.url, strconv.Itoa(3**rounds))
	cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH=../../sdk/python"), os.Stderr
	var plain, returning, fresh float64
	must(fmt.Sscan(string(must(cmd.Output())), &plain, &returning, &fresh))
	row("plain Python and xxhash", "%6.0f ns", plain)
	row("Python client, a returning unit", "%6.0f ns  %4.1f× the time", returning, returning/plain)
	row("  a new unit", "%6.0f ns  %4.1f× the time", fresh, fresh/plain)
}

// nodeDecision sets the Node client's assign beside GrowthBook's evaluation.
func (b *bench) nodeDecision() {
	if _, err := os.Stat("../../sdk/js/dist"); err != nil {
		row("Node", "not run: run npm ci first")
		return
	}
	service := b.serve("node")
	defer service.stop()
	cmd := exec.Command("node", "../../sdk/js/bench/decision.js", service.url, strconv.Itoa(3**rounds))
	cmd.Stderr = os.Stderr
	var peer, returning, fresh float64
	must(fmt.Sscan(string(must(cmd.Output())), &peer, &returning, &fresh))
	row("GrowthBook for Node", "%6.0f ns", peer)
	row("Node client, a returning unit", "%6.0f ns  %4.1f times as fast", returning, peer/returning)
	row("  a new unit", "%6.0f ns  %4.1f times as fast", fresh, peer/fresh)
}
