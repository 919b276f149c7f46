package capture_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/internal/testkit"
)

func processes(c capture.Capture) (all []string) {
	for _, p := range c.Processes {
		line := fmt.Sprintf("%d %s %d %s %s", p.GPU, p.Instance, p.PID, p.Name, p.User)
		if p.MemMiB != nil {
			line += fmt.Sprint(" ", *p.MemMiB)
		}
		all = append(all, strings.Join(strings.Fields(line), " "))
	}
	return all
}

func sharedCapture(t *testing.T, name string) string {
	return string(testkit.Read(t, testkit.Shared(t, "captures", name)))
}

func TestProcessesOfRealCaptures(t *testing.T) {
	for name, want := range map[string][]string{
		"nvidia-table/8x-gtx1080ti-390.txt":     {"3 4755 MATLAB 389", "3 14518 python3 7589"},
		"nvidia-table/h100-mig-590.txt":         {"0 2/0 21180 memhog 2296", "0 2/0 21198 gpu_burn 7484"},
		"nvidia-table/h200-590-query-text.txt":  {"0 10291 memhog 2566", "0 10309 gpu_burn 28234"},
		"nvidia-table/windows-rtx2080s-610.txt": {"0 2140 dwm.exe", "0 15964 NVIDIA Overlay.exe"},
	} {
		assert.Subset(t, processes(parse(t, sharedCapture(t, name))), want, name)
	}
	assert.Nil(t, parse(t, sharedCapture(t, "nvidia-xml/gt730-util-na-440.xml")).Processes)
	assert.Equal(t, []capture.Process{}, parse(t, sharedCapture(t, "nvidia-xml/2x-rtx2080ti-410.xml")).Processes)
}

func TestAProbesOutputsAreJoined(t *testing.T) {
	c := parse(t, `index, uuid, name, memory.used [MiB], memory.total [MiB], utilization.gpu [%], compute_mode
0, GPU-aa, NVIDIA L4, 900 MiB, 23034 MiB, 0 %, Default
1, GPU-bb, NVIDIA L4, [GPU requires reset], [GPU requires reset], [GPU requires reset], Default
gpu_uuid, pid, used_gpu_memory [MiB], process_name
GPU-aa, 11, 500 MiB, /opt/env/bin/python train.py --gpu:0 --key=madeUpPlum,Tree
GPU-aa, 12, 400 MiB, [Not Found]
    PID USER
     11 u1
     12 daemon
u2:x:1002:1002::/home/u2:/bin/sh
`)
	assert.Equal(t, []string{"0 11 python u1 500", "0 12 400"}, processes(c), "pid 12 is of another namespace")
	assert.Equal(t, []string{"daemon", "u1", "u2"}, c.Accounts)
	assert.Equal(t, "it requires a reset", c.GPUs[1].Fault)
}

func TestNoArgumentIsKept(t *testing.T) {
	table := string(testkit.Read(t, "testdata/exclusive.txt"))
	for _, command := range []string{
		"...-key=madeUpPlum", "...en madeUpPlum", "...madeUpPlum", "python -p madeUpPlum", "...x --in /a/madeUpPlum",
	} {
		xml := `<nvidia_smi_log><gpu><utilization><gpu_util>0 %</gpu_util></utilization><processes><process_info>` +
			`<pid>7</pid><process_name>` + command + `</process_name></process_info></processes></gpu></nvidia_smi_log>`
		for _, text := range []string{strings.Replace(table, "python", command, 1), xml} {
			c := parse(t, text)
			require.Len(t, c.Processes, 1)
			data, _ := json.Marshal(c)
			assert.NotContains(t, string(data), "madeUp")
		}
	}
}

func TestSlices(t *testing.T) {
	c := parse(t, sharedCapture(t, "nvidia-table/h100-mig-590.txt")+`
GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-aa)
  MIG 3g.40gb     Device  0: (UUID: MIG-a0)
  MIG 2g.20gb     Device  1: (UUID: MIG-a1)
`)
	var seen []string
	for i, r := range snapshot.SliceReadings(c) {
		seen = append(seen, fmt.Sprint(c.Slices[i].Profile, " ", r.UUID, " ", *r.Free, " ", len(*r.Processes)))
	}
	assert.Equal(t, []string{"3g.40gb MIG-a0 false 3", "2g.20gb MIG-a1 true 0", "  true 0", "  true 0"}, seen)

	c = parse(t, `Attached GPUs : 1
GPU 00000000:01:00.0
    MIG Device
        Index : 0
        GPU Instance ID : 3
        Compute Instance ID : 0
        FB Memory Usage
            Total : 19968 MiB
            Used : 9000 MiB
        BAR1 Memory
            Total : 32767 MiB
            Used : 0 MiB
    FB Memory Usage
        Total : 81920 MiB
`)
	assert.Equal(t, []capture.Slice{{Instance: "3/0", UsedMiB: new(9000.0), TotalMiB: new(19968.0)}}, c.Slices)
}

func TestAMDsToolsAreJoined(t *testing.T) {
	const metric = `[{"gpu": 0, "usage": {"gfx_activity": 0}, "mem_usage": {"vram": 65520, "used_vram": 10}},
 {"gpu": 1, "usage": {"gfx_activity": 90}, "mem_usage": {"vram": 65520, "used_vram": 9000}}]
`
	runtimeIDs := func(list string) []string {
		c := parse(t, metric+list)
		assert.InDelta(t, 65520, *c.GPUs[0].TotalMiB, 0)
		return []string{c.GPUs[0].RuntimeID, c.GPUs[1].RuntimeID}
	}
	assert.Equal(t, []string{"", ""}, runtimeIDs(""))
	assert.Equal(t, []string{"1", "0"}, runtimeIDs(`[{"gpu": 0, "node_id": 10}, {"gpu": 1, "node_id": 9}]`))
	assert.Equal(t, []string{"GPU-00000000000000aa", "GPU-00000000000000bb"}, runtimeIDs(
		`[{"gpu": 0, "hip_uuid": "GPU-00000000000000aa"}, {"gpu": 1, "hip_uuid": "GPU-00000000000000bb"}]`))
	assert.Equal(t, []string{"3", "2"}, runtimeIDs(`[{"gpu": 0, "hip_id": 3, "hip_uuid": "GPU-00000000000000aa"},
 {"gpu": 1, "hip_id": 2, "hip_uuid": "GPU-00000000000000aa"}]`), "partitions share a UUID")

	held := func(bytes string) string {
		return `[{"process_info": {"name": "python3", "pid": 7, "memory_usage": {"vram_mem": {"value": ` + bytes +
			`, "unit": "B"}}}}]`
	}
	c := parse(t, metric+`[{"gpu": 0, "process_list": `+held("0")+`},
 {"gpu": 1, "process_list": `+held("8589934592")+`}]
PID USER
7 u1`)
	assert.Equal(t, []string{"1 7 python3 u1 8192"}, processes(c))

	rocm := string(testkit.Read(t, "testdata/rocm-smi-text.txt")) + "7  \tpython3\t1 \t8589934592\t0\t0\t\n"
	assert.Nil(t, parse(t, rocm).Processes, "its 1 counts cards, and names none")
	assert.Equal(t, []string{"1 7 python3 8192"}, processes(parse(t, rocm+"PID 7 is using 1 DRM device(s):\n1 \n")))
}

func TestARefusalNamesTheRightVendor(t *testing.T) {
	for text, tool := range map[string]string{
		"===== ROCm System Management Interface =====\nGPU  Temp  VRAM%  GPU%\n0  31c  3%  0%\n": "amd-smi metric",
		"gpu,gfx_activity,total_vram,used_vram\n0,0,65520,10\n":                                  "amd-smi metric",
		"GPU: 0\n    USAGE:\n        GFX_ACTIVITY: 0 %\n":                                        "amd-smi metric",
		"GPU[0]\t: GPU use (%): 8":                                                               "rocm-smi --showuse",
	} {
		_, err := capture.Parse([]byte(text))
		assert.ErrorContains(t, err, tool, text)
	}
}

func TestWhatKeepsASlurmGPUFromBeingFree(t *testing.T) {
	const header = "NODELIST|PARTITION|AVAIL|STATE|GRES|GRES_USED\n"
	const reserved = "ReservationName=r Nodes=n[1-2] Users=u9 State="
	for rows, want := range map[string]*int{
		"n1|a*|drain|idle|gpu:4|gpu:0":                               new(0),
		"n1|a*|down|idle|gpu:4|gpu:0\nn1|b|up|idle|gpu:4|gpu:0":      new(4),
		"n1|a*|up|mixed|gpu:4|gpu:1\n" + reserved + "ACTIVE":         new(0),
		"n1|a*|up|mixed|gpu:4|gpu:1\n" + reserved + "INACTIVE":       new(3),
		"n1|a*|up|mixed|gpu:4,shard:8|gpu:1,shard:1(0/4,1/4)":        new(2),
		"n1|a*|up|mixed|gpu:4,shard:8|gpu:0,shard:(null):1(IDX:N/A)": new(3),
		"n1|a*|up|mixed|gpu:4,shard:8|gpu:0,shard:2":                 nil,
	} {
		assert.Equal(t, want, snapshot.Pools(parse(t, header+rows), nil)[0].Free, rows)
	}
}

func TestAPipeInAJobsName(t *testing.T) {
	for text, want := range map[string]string{
		string(testkit.Read(t, "testdata/pipe-name.txt")):    "COMPLETED",
		"JobID|JobName|State\n750|a|COMPLETED|RUNNING\n":     "RUNNING",
		"JobID|JobName|State|Comment\n750|a|FAILED|b|FAILED": "",
	} {
		accounts, err := capture.ReadAccounts([]byte(text), 0)
		require.NoError(t, err)
		assert.Equal(t, want, accounts.Attempts("750")[0].State)
		assert.Equal(t, want == "", len(accounts.Warnings) == 1)
	}
}

func TestATimeInAnotherFormIsAWarning(t *testing.T) {
	accounts, err := capture.ReadAccounts([]byte("JobID|State|Start|End\n7|FAILED|01/09/2026 10:00|Unknown\n"), 0)
	require.NoError(t, err)
	assert.Len(t, accounts.Warnings, 1)
}

func TestAClusterWithAGRESNamedVRAMIsNotAMDs(t *testing.T) {
	for _, text := range []string{
		"NODELIST|STATE|GRES|GRES_USED\nn1|idle|gpu:a100:4,VRAM:80G|gpu:a100:1,VRAM:0\n",
		"NodeName=n1 Gres=gpu:a100:4,VRAM:no_consume:80G State=IDLE\n",
	} {
		c, err := capture.Parse([]byte(text))
		require.NoError(t, err, text)
		require.Len(t, c.Nodes, 1)
		assert.Equal(t, 4, c.Nodes[0].GPUs[0].Total)
	}
}

func TestAnArraysRangeCoversItsTasks(t *testing.T) {
	accounts, err := capture.ReadAccounts([]byte("JobID|State\n7_[1-9:2,12,5000-90000%4]|CANCELLED\n"), 0)
	require.NoError(t, err)
	for task, rows := range map[string]int{"1": 1, "2": 0, "9": 1, "11": 0, "12": 1, "4": 0, "80000": 1} {
		assert.Len(t, accounts.Attempts("7_"+task), rows, task)
	}
}

func TestAUUIDThatManyCardsShareIsNone(t *testing.T) {
	for uuid, isIdentity := range map[string]bool{
		"00000000-0000-0000-0000-000000000000": false, "00ff744c-0000-1000-8000-000000000000": false,
		"GPU-0000000000000000": false, "GPU-XX": false,
		"5aff74a1-0000-1000-80e3-1b2c3d4e5f60": true, "GPU-00000001-0000-0000-0000-000000000000": true,
	} {
		listing := `[{"gpu": 0, "uuid": "` + uuid + `", "vram_used": "1 MB", "vram_total": "9 MB"}]`
		c, err := capture.Parse([]byte(listing))
		require.NoError(t, err)
		assert.Equal(t, isIdentity, c.GPUs[0].UUID != "", uuid)
	}
}
