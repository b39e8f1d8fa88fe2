package engine

import (
	"errors"
	"fmt"
	"syscall"
	"time"
)

// attachTerminal makes a new, silent pseudo-terminal the standard input.
//
// Unless it is interactive, which takes a terminal, this version of ClickHouse
// aborts when any connection fails: one refused login would stop the engine.
// See https://github.com/ClickHouse/ClickHouse/issues/115666.
//
// The calls go through the C library, which hides how systems differ.
func attachTerminal(library uintptr) error {
	var (
		openpt            func(flags int32) int32
		grantpt, unlockpt func(fd int32) int32
		ptsname           func(fd int32) string
		dup2              func(from, to int32) int32
	)
	if err := bind(library, map[string]any{
		"posix_openpt": &openpt,
		"grantpt":      &grantpt,
		"unlockpt":     &unlockpt,
		"ptsname":      &ptsname,
		"dup2":         &dup2,
	}); err != nil {
		return err
	}
	const flags = syscall.O_RDWR | syscall.O_NOCTTY
	master := openpt(flags) // Never closed: that would hang up the terminal.
	if master < 0 || grantpt(master) != 0 || unlockpt(master) != 0 {
		return errors.New("no pseudo-terminal is available")
	}
	terminal, err := syscall.Open(ptsname(master), flags, 0)
	if err != nil {
		return fmt.Errorf("open the pseudo-terminal: %w", err)
	}
	defer syscall.Close(terminal)
	if dup2(int32(terminal), int32(syscall.Stdin)) < 0 {
		return errors.New("standard input cannot be replaced")
	}
	go leaveAtPrompt(int(master))
	return nil
}

// leaveAtPrompt types "exit", so that a ClickHouse whose boot query has failed ends, and does not wait at its prompt
// for ever. It types again and again, since the prompt may discard what was typed before it appeared.
func leaveAtPrompt(master int) {
	for range time.Tick(time.Second) {
		_, _ = syscall.Write(master, []byte("exit\r")) // if that fails, the start times out instead
	}
}
