package loadtest

import (
	"fmt"
	"os"
	"regexp"
	"strconv"

	"github.com/shirou/gopsutil/v4/process"
)

// Processes are measured together.
type Processes []*process.Process

// Descendants finds a process, which comes first, and all that it has started.
func Descendants(pid int) Processes {
	children := map[int32][]int32{}
	pids, _ := process.Pids()
	for _, other := range pids {
		if parent, err := (&process.Process{Pid: other}).Ppid(); err == nil {
			children[parent] = append(children[parent], other)
		}
	}
	found := Processes{{Pid: int32(pid)}}
	for i := 0; i < len(found); i++ {
		for _, child := range children[found[i].Pid] {
			found = append(found, &process.Process{Pid: child})
		}
	}
	return found
}

// cpuTimes has the seconds that each process has used, by its id.
type cpuTimes map[int32]float64

func (ps Processes) cpuTimes() cpuTimes {
	times := cpuTimes{}
	for _, p := range ps {
		if used, err := p.Times(); err == nil {
			times[p.Pid] = used.User + used.System
		}
	}
	return times
}

// since leaves out the processes that have ended.
func (now cpuTimes) since(before cpuTimes) (seconds float64) {
	for pid, used := range now {
		seconds += used - before[pid]
	}
	return seconds
}

var proportionalSize = regexp.MustCompile(`(?m)^Pss:\s*(\d+) kB`)

// MemoryBytes adds up proportional set sizes, so that a shared page counts once. Only Linux has those;
// elsewhere it adds up resident sizes.
func (ps Processes) MemoryBytes() (total uint64) {
	for _, p := range ps {
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.Pid))
		if match := proportionalSize.FindSubmatch(rollup); match != nil {
			kibibytes, _ := strconv.ParseUint(string(match[1]), 10, 64)
			total += kibibytes << 10
		} else if info, err := p.MemoryInfo(); err == nil {
			total += info.RSS
		}
	}
	return total
}
