package inventory_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/internal/testkit"
)

func example(t testing.TB, folder string) (files []inventory.File) {
	root := testkit.Root("examples", folder) + string(os.PathSeparator)
	paths, _ := filepath.Glob(root + "*/*.json")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		files = append(files, inventory.File{Path: strings.TrimPrefix(path, root), Content: testkit.Read(t, path)})
	}
	return files
}

func TestExamplePortfolio(t *testing.T) {
	files := example(t, "data")
	assert.Empty(t, inventory.Validate(files, inventory.ValidateRequest{Strict: true}, nil).Findings)
	resources := inventory.Load(files).Resources()
	require.Len(t, resources, 7)
	assert.Equal(t, "approved", resources[0].Decision)
	assert.Equal(t, inventory.Consumers{Potential: []string{"rapp-postgres"}, Actual: []string{}},
		resources[0].Consumers)
	for _, r := range resources[1:] {
		assert.Equal(t, "gap", r.Decision, r.ID)
	}
}

func TestMigrationKeepsTheText(t *testing.T) {
	before := "{\r\n\t\"name\": \"Caf\\u00e9\",\r\n\t\"rack\": 1.50,\r\n\t\"schema_version\": " +
		"\"0.2\",\r\n\t\"resource_id\":\"a\",\r\n\t\"kind\": \"k\",\r\n" +
		"\t\"decision\": \"by the board\",\r\n\t\"extra\": {\"rack\": 2},\r\n\t\"status\": \"active\"\r\n}\r\n"
	m, err := inventory.Migrate([]inventory.File{{Path: "resources/a.json", Content: []byte(before)}},
		inventory.MigrateRequest{})
	require.NoError(t, err)
	require.Len(t, m.Changes, 1)
	assert.True(t, strings.HasPrefix(string(m.Changes[0].Content), "{\r\n\t\"name\": "+
		"\"Caf\\u00e9\",\r\n\t\"schema_version\": \"0.3\",\r\n\t\"resource_id\":\"a\",\r\n\t\"kind\": \"k\",\r\n"+
		"\t\"extra\": {\"rack\": 2, \"rack_0.2\": 1.50, \"decision\": \"by the board\"},\r\n\t\"status\": "+
		"\"active\",\r\n\t\"description\": \"Café\",\r\n"), string(m.Changes[0].Content))
}

// roundTrip exports a valid record, and imports it into an empty inventory.
func roundTrip(t *testing.T, files []inventory.File) {
	sheet, err := inventory.Load(files).Export()
	require.NoError(t, err)
	var views []inventory.File
	want := map[string]string{}
	for _, file := range files {
		var record struct {
			ID string `json:"resource_id"`
		}
		require.NoError(t, json.Unmarshal(file.Content, &record))
		if record.ID == "" {
			views = append(views, file)
		} else {
			want["resources/"+record.ID+".json"] = string(file.Content)
		}
	}
	imported, err := inventory.Load(views).Import(inventory.ImportRequest{CSV: []byte(sheet.CSV)})
	require.NoError(t, err, sheet.CSV)
	require.Len(t, imported.Files, len(want))
	for _, file := range imported.Files {
		require.JSONEq(t, want[file.Path], string(file.Content))
	}
}

func TestExportThenImportLosesNothing(t *testing.T) {
	roundTrip(t, example(t, "data"))
	roundTrip(t, example(t, "data-0.2"))
	roundTrip(t, []inventory.File{{Path: "resources/a.json",
		Content: []byte(`{"schema_version": "0.2", "resource_id": "a", "name": "'=1", "kind": " k\r", "owner": "@x",
		"status": "active", "workload_ids": ["a; b"],
		"costs": [{"amount": "1.250", "currency": "KWD", "per": "day", "from": "2026-01-01", "label": ""}]}`)}})
}

func TestASheetAsPeopleSaveIt(t *testing.T) {
	const clean = "resource_id,name,kind,status,amount,currency,per,from\nmail,\"Mail, " +
		"hosted\",service,active,2340.50,EUR,month,2026-08-15\n"
	want, err := inventory.Load(nil).Import(inventory.ImportRequest{CSV: []byte(clean)})
	require.NoError(t, err)
	for _, saved := range []string{
		"\uFEFFresource_id;name;kind;status;amount;currency;per;from;\r\nmail;Mail, " +
			"hosted;service;active;2.340,50;EUR;month;15.08.2026;\r\n;;;;;;;;\r\n",
		"Our resources\n\nResource ID\tName\tKind\tStatus\tAmount\tCurrency\tPer\tFrom\nmail\tMail, " +
			"hosted\tservice\tActive\t2 340,50\teur\tMonth\tAug 15, 2026\n",
		"sep=,\r" + strings.NewReplacer("2340.50", `"2,340.50"`, "2026-08-15", "8/15/2026", "\n", "\r").Replace(clean),
	} {
		got, err := inventory.Load(nil).Import(inventory.ImportRequest{CSV: []byte(saved)})
		require.NoError(t, err, saved)
		assert.Equal(t, want, got, saved)
	}
	_, err = inventory.Load(nil).Import(inventory.ImportRequest{
		CSV: []byte(strings.Replace(clean, "2340.50", `"2,340"`, 1)),
	})
	assert.ErrorContains(t, err, "row 2, column amount")
	_, err = inventory.Load(nil).Import(inventory.ImportRequest{
		CSV: []byte(strings.Replace(clean, "2340.50", "47,90", 1)),
	})
	assert.ErrorContains(t, err, "row 2")
}

func FuzzRecord(f *testing.F) {
	for _, file := range append(example(f, "data"), example(f, "data-0.2")...) {
		f.Add([]byte(file.Content))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		files := []inventory.File{{Path: "a.json", Content: content}}
		inventory.Load(files).Resources()
		m, err := inventory.Migrate(files, inventory.MigrateRequest{})
		require.NoError(t, err)
		for _, change := range m.Changes {
			again, err := inventory.Migrate([]inventory.File{change.File}, inventory.MigrateRequest{})
			require.NoError(t, err)
			require.Empty(t, again.Changes)
		}
		var record map[string]any
		if inventory.Validate(files, inventory.ValidateRequest{}, nil).OK && json.Unmarshal(content, &record) == nil &&
			record["resource_id"] != nil {
			roundTrip(t, files)
		}
	})
}

func FuzzImport(f *testing.F) {
	f.Add(testkit.Read(f, testkit.Root("examples", "inventory.csv")))
	f.Add([]byte("id;name;kind;status;operational_refs;json\na;b;c;active;x = gap: y;{}\n"))
	f.Fuzz(func(t *testing.T, sheet []byte) {
		if imported, err := inventory.Load(nil).Import(inventory.ImportRequest{CSV: sheet}); err == nil {
			require.True(t, inventory.Validate(imported.Files, inventory.ValidateRequest{}, nil).OK)
		}
	})
}
