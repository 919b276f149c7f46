package bill

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/reason"
)

const header = "BilledCost,EffectiveCost,BillingCurrency,BillingPeriodStart,ChargePeriodStart,ChargePeriodEnd," +
	"ChargeCategory,ResourceId,SkuId\n"

const month = "2026-09"

var september = time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC)

// row is one charge for some hours of September, counted from its start.
func row(billed, resource, sku string, from, to int) string {
	at := func(hour int) string { return september.Add(time.Duration(hour) * time.Hour).Format(time.RFC3339) }
	return fmt.Sprintf("%s,,EUR,2026-09-01,%s,%s,Usage,%s,%s\n", billed, at(from), at(to), resource, sku)
}

func read(t testing.TB, rows ...string) Sums {
	sums, err := Read(strings.NewReader(header + strings.Join(rows, "")))
	require.NoError(t, err)
	return sums
}

func save(saved Saved, choice Choice, files ...Sums) (Saved, error) {
	opened, err := Open(files, choice)
	if err != nil {
		return saved, err
	}
	return opened.Save(month, saved)
}

func billedByResource(charges []Charge) map[string]string {
	sums, texts := money.Sums[string]{}, map[string]string{}
	for _, c := range charges {
		sums.Add(c.ID, c.BilledCost())
		texts[c.ID] = money.Exact(sums[c.ID], "EUR")
	}
	return texts
}

func TestALaterFileAgainstASavedOne(t *testing.T) {
	const refused = "refused"
	day1, day2 := row("10", "vm", "cpu", 0, 24), row("20", "vm", "cpu", 24, 48)
	for name, tc := range map[string]struct {
		later                    []string
		plain, replaced, addedUp string
	}{
		"the same file":                {[]string{day1, day2}, "30.00", "30.00", "30.00"},
		"another day, with equal sums": {[]string{row("30", "vm", "cpu", 48, 72)}, "60.00", "60.00", "60.00"},
		"a credit for a saved day": {
			[]string{strings.Replace(row("-5", "vm", "", 0, 24), "Usage", "Credit", 1)}, "25.00", "25.00", "25.00",
		},
		"a longer export":    {[]string{day1, day2, row("1", "vm", "cpu", 48, 72)}, refused, "31.00", "61.00"},
		"the rows reordered": {[]string{day2, day1}, refused, "30.00", "60.00"},
		"one day corrected":  {[]string{row("12", "vm", "cpu", 0, 24)}, refused, "32.00", "42.00"},
		"another SKU":        {[]string{row("10", "vm", "disk", 0, 24)}, refused, "30.00", "40.00"},
		"one hour of a day":  {[]string{row("1", "vm", "cpu", 3, 4)}, refused, refused, "31.00"},
		"the ends of a day": {
			[]string{row("1", "vm", "cpu", 0, 1), row("1", "vm", "cpu", 23, 24)}, refused, refused, "32.00",
		},
		"a day in two halves": {
			[]string{row("1", "vm", "cpu", 0, 12), row("1", "vm", "cpu", 12, 24)}, refused, "22.00", "32.00",
		},
		"a row that has no time": {[]string{"7,,EUR,2026-09-01,,,Usage,vm,cpu\n"}, refused, "7.00", "37.00"},
	} {
		for choice, want := range map[Choice]string{Refuse: tc.plain, Replace: tc.replaced, Add: tc.addedUp} {
			saved, err := save(Saved{}, Refuse, read(t, day1, day2))
			require.NoError(t, err)
			saved, err = save(saved, Refuse, read(t, row("4", "disk", "gb", 0, 24)))
			require.NoError(t, err)
			saved, err = save(saved, choice, read(t, tc.later...))
			if want == refused {
				assert.True(t, reason.Of(err).Has(CodeOverlap), "%s, choice %d", name, choice)
				assert.ErrorContains(t, err, "EUR for vm (Usage) from 2026-09-01 to 2026-09-02")
				continue
			}
			require.NoError(t, err, name)
			assert.Equal(t, map[string]string{"vm": want, "disk": "4.00"}, billedByResource(saved.Charges),
				"%s, choice %d", name, choice)
		}
	}
}

func TestFilesInOneCommand(t *testing.T) {
	cpu, disk := row("10", "vm", "cpu", 0, 24), row("10", "vm", "disk", 0, 24)
	saved, err := save(Saved{}, Refuse, read(t, cpu), read(t, disk), read(t, cpu))
	require.NoError(t, err)
	assert.Equal(t, "20.00", saved.Charges[0].Billed, "the parts of an export add up, and a repeat counts once")

	corrected := []Sums{read(t, cpu, row("5", "vm", "cpu", 24, 48)), read(t, row("11", "VM", "cpu", 0, 24))}
	_, err = save(Saved{}, Refuse, corrected...)
	assert.ErrorContains(t, err, "file 2 overlaps file 1")
	saved, err = save(Saved{}, Replace, corrected...)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"VM": "11.00", "vm": "5.00"}, billedByResource(saved.Charges))

	fewerColumns, err := Read(
		strings.NewReader("BilledCost,BillingCurrency,BillingPeriodStart,ResourceId\n10,EUR,2026-09,vm"),
	)
	require.NoError(t, err)
	_, err = save(Saved{}, Refuse, read(t, cpu), fewerColumns)
	assert.True(t, reason.Of(err).Has(CodeOverlap), "rows of other columns cannot be told apart")
}

func TestAMonthlySumOfTheLastReleaseIsReplacedOnlyWhenAskedFor(t *testing.T) {
	charge := func(id string) Charge {
		return Charge{Subject: Subject{Month: month, ID: id, Currency: "EUR"}, Billed: "90"}
	}
	old, late := Saved{Charges: []Charge{charge("disk"), charge("vm")}}, read(t, row("5", "vm", "cpu", 600, 624))
	_, err := save(old, Refuse, late)
	assert.ErrorContains(t, err, "90.00 EUR for vm in 2026-09")
	for choice, want := range map[Choice]string{Replace: "5.00", Add: "95.00"} {
		saved, err := save(old, choice, late)
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"vm": want, "disk": "90.00"}, billedByResource(saved.Charges))
	}
}

func TestEffectiveCost(t *testing.T) {
	for cells, want := range map[string]string{
		"0,73,Usage": "73", "8,0,Usage": "8", "8,NULL,Usage": "8", "8,0,Adjustment": "8", "8,0,": "8",
		"900,0,Purchase": "0", "900,,Purchase": "900", "9,7.5,Usage": "15/2",
	} {
		sums, err := Read(strings.NewReader(
			"BilledCost,EffectiveCost,ChargeCategory,BillingCurrency,BillingPeriodStart\n" + cells + ",EUR,2026-09\n"))
		require.NoError(t, err)
		assert.Equal(t, want, sums.Charges[0].EffectiveCost().RatString(), cells)
	}
}

func TestARowThatCannotBeReadIsRefusedAtItsLine(t *testing.T) {
	good := row("1", "vm", "cpu", 0, 1)
	for bad, want := range map[string]string{
		row("", "vm", "cpu", 0, 1): "no BilledCost", row("NULL", "vm", "cpu", 0, 1): "no BilledCost",
		strings.Replace(good, ",,", ",x,", 1):                        "EffectiveCost",
		strings.Replace(good, "2026-09-01T00:00:00Z", "9/1/2026", 1): "ChargePeriodStart",
		strings.Replace(good, "EUR", "EU", 1):                        "BillingCurrency",
		"1,2\n":                                                      "2 cells", `"1`: "quote",
	} {
		_, err := Read(strings.NewReader(header + good + bad))
		require.ErrorContains(t, err, want)
		assert.Equal(t, 3, reason.Of(err)[0].Line)
	}
	_, err := Read(strings.NewReader(header + `"` + strings.Repeat("x\n", maxRowBytes)))
	assert.True(t, reason.Of(err).Has(reason.TooLarge))
}

func hourlyRows(r *rand.Rand, resources, hours int) (rows []string) {
	for hour := range hours {
		for resource := range resources {
			for sku := range 1 + resource%2 {
				if r.IntN(8) > 0 {
					billed := fmt.Sprintf("%d.%04d", r.IntN(9), r.IntN(10_000))
					rows = append(rows, row(billed, fmt.Sprint("vm-", resource), fmt.Sprint(sku), hour, hour+1))
				}
			}
		}
	}
	return rows
}

func TestALargeBillIsSavedByTheDayAndCanStillBeReplaced(t *testing.T) {
	rows := hourlyRows(rand.New(rand.NewPCG(1, 1)), 30, 720)
	whole, firstPart := read(t, rows...), read(t, rows[:len(rows)*9/10]...)
	saved, err := save(Saved{}, Refuse, firstPart)
	require.NoError(t, err)
	saved, err = save(saved, Replace, read(t, rows[:len(rows)/2]...), read(t, rows[len(rows)/2:]...))
	require.NoError(t, err)
	assert.Equal(t, billedByResource(whole.Charges), billedByResource(saved.Charges))
	encoded, err := json.Marshal(saved)
	require.NoError(t, err)
	assert.Less(t, len(encoded), len(strings.Join(rows, ""))/30)
}

// Any split of a bill into files, saved in any order and with repeats, gives the bill's sums or is refused.
func TestNoSplitOfABillGivesOtherSums(t *testing.T) {
	saves, refusals := 0, 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 23))
		rows := hourlyRows(r, 1+r.IntN(4), 2+r.IntN(6))
		pieces := make([][]string, 1+r.IntN(5))
		isByTime := r.IntN(2) == 0
		for i, one := range rows {
			at := r.IntN(len(pieces))
			if isByTime {
				at = i * len(pieces) / len(rows)
			}
			pieces[at] = append(pieces[at], one)
		}
		var files []Sums
		for _, piece := range pieces {
			files = append(files, slices.Repeat([]Sums{read(t, piece...)}, 1+r.IntN(2))...)
		}
		r.Shuffle(len(files), func(i, k int) { files[i], files[k] = files[k], files[i] })

		var saved Saved
		for command := range slices.Chunk(files, 1+r.IntN(len(files))) {
			next, err := save(saved, Refuse, command...)
			saves++
			if err != nil {
				require.True(t, reason.Of(err).Has(CodeOverlap), "seed %d: %v", seed, err)
				require.Equal(t, saved, next, "a refusal changes nothing")
				refusals++
				next, err = save(saved, Add, command...)
				require.NoError(t, err)
			}
			saved = next
		}
		whole := read(t, rows...)
		require.Len(t, saved.Charges, len(whole.Charges), "seed %d", seed)
		for i, want := range whole.Charges {
			require.Equal(t, want, saved.Charges[i], "seed %d", seed)
		}
	}
	assert.Positive(t, refusals)
	assert.Less(t, refusals, saves/2)
}

func FuzzReadAndSave(f *testing.F) {
	f.Add(header+row("1.5", "vm", "a", 0, 1)+row("2", "vm", "a", 1, 2), header+row("-1", "VM", "", 0, 9))
	f.Add("BilledCost,BillingCurrency,BillingPeriodStart,Tags\n"+
		`1,EUR,2026-09-01,"{""project"": ""a"", ""n"": 1}"`, "")
	f.Fuzz(func(t *testing.T, first, second string) {
		var saved Saved
		for _, text := range []string{first, second} {
			sums, err := Read(strings.NewReader(text))
			if err == nil {
				saved, err = save(saved, Replace, sums)
			}
			require.True(t, err == nil || reason.Of(err) != nil)
			require.NoError(t, Check(saved.Charges), "what was saved can be read")
		}
	})
}
