package cost

import (
	"slices"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sheet"
)

// UsageRequest asks for GPU-hours.
type UsageRequest struct {
	Period
	By     []string `json:"by,omitempty" jsonschema:"Any of pkg, user, server and gpu_type, and one of day, week, month and quarter; the default is pkg"`
	Pkg    string   `json:"pkg,omitempty"`
	User   string   `json:"user,omitempty"`
	Server string   `json:"server,omitempty"`
}

// Usage is GPU-hours, grouped.
type Usage struct {
	Span
	By             []string      `json:"by"`
	Rows           []UsageRow    `json:"rows"`
	Servers        []ServerUsage `json:"servers"`
	GPUHours       float64       `json:"gpu_hours"`
	FailedGPUHours float64       `json:"failed_gpu_hours"`
	Utilisation
}

// CSV is the rows for a spreadsheet. It has columns for utilisation only if any was observed.
func (u Usage) CSV() string {
	table := [][]string{slices.Concat(u.By, []string{"gpu_hours", "failed_gpu_hours"})}
	if u.MeanUtil != nil {
		table[0] = append(table[0], "mean_util", "observed_share")
	}
	for _, row := range u.Rows {
		var cells []string
		for _, name := range u.By {
			cells = append(cells, row.Key(name))
		}
		mean := ""
		if row.MeanUtil != nil {
			mean = phrase.Number(*row.MeanUtil)
		}
		cells = append(cells, phrase.Number(row.GPUHours), phrase.Number(row.FailedGPUHours), mean,
			phrase.Number(row.ObservedShare))
		table = append(table, cells[:len(table[0])])
	}
	return sheet.CSV(table)
}

// UsageKeys are those of a row. Only the ones that were asked for are set.
type UsageKeys struct {
	Day     string `json:"day,omitempty"`
	Week    string `json:"week,omitempty"`
	Month   string `json:"month,omitempty"`
	Quarter string `json:"quarter,omitempty"`
	Pkg     string `json:"pkg,omitempty"`
	User    string `json:"user,omitempty"`
	Server  string `json:"server,omitempty"`
	GPUType string `json:"gpu_type,omitempty"`
}

// Field is where the key with some name is kept, or nil if there is no such key.
func (k *UsageKeys) Field(name string) *string {
	switch name {
	case "day":
		return &k.Day
	case "week":
		return &k.Week
	case "month":
		return &k.Month
	case "quarter":
		return &k.Quarter
	case "pkg":
		return &k.Pkg
	case "user":
		return &k.User
	case "server":
		return &k.Server
	case "gpu_type":
		return &k.GPUType
	}
	return nil
}

// Key returns one of the keys named in Usage.By.
func (k UsageKeys) Key(name string) string { return *k.Field(name) }

// UsageRow is one group.
type UsageRow struct {
	UsageKeys
	GPUHours       float64 `json:"gpu_hours"`
	FailedGPUHours float64 `json:"failed_gpu_hours"`
	Utilisation
}

// ServerUsage is how much of a server was booked. The share is null for a server with no GPUs in the registry.
type ServerUsage struct {
	Server           string   `json:"server"`
	GPUHours         float64  `json:"gpu_hours"`
	CapacityGPUHours float64  `json:"capacity_gpu_hours"`
	BookedShare      *float64 `json:"booked_share"`
}

// Utilisation is how busy some booked GPUs were.
type Utilisation struct {
	// MeanUtil is in percent, over the time that was observed. It is null if none was.
	MeanUtil *float64 `json:"mean_util"`
	// ObservedShare is that time's part of the GPU-hours.
	ObservedShare float64 `json:"observed_share"`
}
