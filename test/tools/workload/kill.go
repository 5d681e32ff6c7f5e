package main

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"syscall"
)

// Anything shorter than a whole ID could match other containers too.
var containerID = regexp.MustCompile(`^[0-9a-f]{64}$`)

// kill finds a container's processes by their cgroup, which every runtime names for the container.
func kill(container string) error {
	if !containerID.MatchString(container) {
		return fmt.Errorf("%q is not a container's ID", container)
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return err
	}
	killed := false
	for _, entry := range entries {
		pid, notProcess := strconv.Atoi(entry.Name())
		cgroups, _ := os.ReadFile("/proc/" + entry.Name() + "/cgroup") // It may have just ended.
		if notProcess != nil || !bytes.Contains(cgroups, []byte(container)) {
			continue
		}
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			return fmt.Errorf("kill process %d: %w", pid, err)
		}
		killed = true
	}
	if !killed {
		return fmt.Errorf("container %s has no process", container)
	}
	return nil
}
