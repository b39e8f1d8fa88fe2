package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// growth times work at two sizes, ten times apart.
func (b *bench) growth() {
	const e = "/v1/experiments/e"
	for _, work := range []struct {
		name string
		size int
		// prepare is not timed, and returns what is.
		prepare func(s *server, size int) func()
	}{
		{"creating experiments", 100, func(s *server, size int) func() {
			return func() {
				for i := range size {
					s.call(http.MethodPut, fmt.Sprint(e, i), definition)
				}
			}
		}},
		{"history, by restarts", 20, func(s *server, size int) func() {
			for range size {
				s.call(http.MethodPost, e+"/restart", "")
			}
			return func() { s.call(http.MethodGet, e+"/history?phases=own", "") }
		}},
	} {
		at := func(size int) func() float64 {
			return func() float64 {
				s := b.serve(fmt.Sprint("growth", time.Now().UnixNano()))
				defer s.stop()
				timed := work.prepare(s, size)
				began := time.Now()
				timed()
				return time.Since(began).Seconds()
			}
		}
		seconds := interleave(*rounds, at(work.size), at(10*work.size))
		row(work.name, "%d in %.3f s, %d in %.3f s: %.1f×", work.size, seconds[0], 10*work.size, seconds[1], seconds[1]/seconds[0])
	}
}

// list times the console's first page. Every experiment is running.
func (b *bench) list() {
	var sides []func() float64
	for _, size := range []int{20, 2000} {
		s := b.serve(fmt.Sprint("list-", size))
		defer s.stop()
		for i := range size - 1 {
			s.call(http.MethodPut, fmt.Sprint("/v1/experiments/e", i), definition)
			s.call(http.MethodPost, fmt.Sprint("/v1/experiments/e", i, "/start"), "")
		}
		check(strings.Contains(s.call(http.MethodGet, "/", ""), "/experiments/e1"), "the page must list experiments")
		sides = append(sides, func() float64 {
			began := time.Now()
			for range 100 {
				s.call(http.MethodGet, "/", "")
			}
			return 10 * time.Since(began).Seconds()
		})
	}
	millis := interleave(*rounds, sides...)
	row("the console's list", "20 in %.2f ms, 2,000 in %.2f ms: %.1f×", millis[0], millis[1], millis[1]/millis[0])
}
