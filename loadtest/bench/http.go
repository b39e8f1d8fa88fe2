package main

import (
	"fmt"
	"time"
)

func (b *bench) http() {
	floor, service := bare(), b.serve("http")
	defer floor.stop()
	defer service.stop()
	warehouse := attach(service.data)
	defer warehouse.close()
	var rates, engineCosts []float64
	logged := 0.0
	// cost is the server's CPU microseconds a decision, with the shipping of its exposures.
	cost := func(s *server, unitsACall int, length time.Duration) func() float64 {
		return func() float64 {
			before, engineBefore := cpuSeconds(s.cmd.Process.Pid), cpuSeconds(warehouse.pid)
			decisions := saturate(s, unitsACall, length)
			if s.awaitShipped(); s == service {
				logged += decisions
			}
			if s == service && unitsACall == 1 {
				rates, engineCosts = append(rates, decisions/length.Seconds()), append(engineCosts, 1e6*(cpuSeconds(warehouse.pid)-engineBefore)/decisions)
			}
			return 1e6 * (cpuSeconds(s.cmd.Process.Pid) - before) / decisions
		}
	}
	cpu := interleave(3**rounds, cost(floor, 1, *turn/2), cost(service, 1, *turn/2), cost(service, 100, *turn/4))
	capacity := quantile(rates, 0.5)
	row("bare gin handler", "%5.1f µs of CPU", cpu[0])
	row("POST /v1/assign, new units", "%5.1f µs of CPU  %.2f× the bare handler  %.0f a second", cpu[1], cpu[1]/cpu[0], capacity)
	row("  and in ClickHouse", "%5.1f µs of CPU", quantile(engineCosts, 0.5))
	row("POST /v1/assignments, 100 a call", "%5.1f µs of CPU a decision  %.1f× the decisions of single calls", cpu[2], cpu[1]/cpu[2])

	warehouse.awaitMerges()
	// A virtual machine can stand still for 100 ms, which sets the p99 of all requests on either side. So the median round's is shown too.
	latencies := map[*server][]float64{}
	tail := func(s *server) func() float64 {
		return func() float64 {
			round := atRate(s, capacity/2, *turn)
			s.awaitShipped()
			latencies[s] = append(latencies[s], round...)
			return quantile(round, 0.99)
		}
	}
	p99 := interleave(3**rounds, tail(floor), tail(service))
	against := func(name string, ours, theirs float64) {
		row(name, "%.2f ms against %.2f ms  %.2f×", ours, theirs, ours/theirs)
	}
	against(fmt.Sprintf("p50 at %.0f a second, open loop", capacity/2), quantile(latencies[service], 0.5), quantile(latencies[floor], 0.5))
	against("p99 of the median round", p99[1], p99[0])
	against("p99 of all requests", quantile(latencies[service], 0.99), quantile(latencies[floor], 0.99))
	check(service.units() == int(logged)+len(latencies[service]), "the report must count every unit")
}

func (b *bench) memory() {
	service := b.serve("memory")
	defer service.stop()
	warehouse := attach(service.data)
	defer warehouse.close()
	decisions := 0
	for tenth := 1; tenth <= 10; tenth++ {
		decisions += len(atRate(service, 3000, *soak/10))
		row(fmt.Sprintf("after %d new units", decisions), "service %4.0f MiB  ClickHouse %4.0f MiB", residentMiB(service.cmd.Process.Pid), residentMiB(warehouse.pid))
	}
}
