package sensitive

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

func has(matches []Match, class Class) bool {
	return slices.ContainsFunc(matches, func(m Match) bool { return m.Class == class })
}

func TestHarmlessTextPasses(t *testing.T) {
	for _, text := range []string{
		"API key: see secret:platform/ci/runner-07-token-id", "The deploy group has NOPASSWD: ALL on this host",
		"Controller firmware version 7.10.30.0", "BIOS 2.1.0.4", "reef:storage/buckets/backup.yaml#endpoint",
		"secret:railiance-platform/backup#password", "secret:lab/db/password",
		"built from 9fceb02d0ae598e95dc970b74767f19372d61af8",
		"image sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
		"runs postgres:16 and python:3.11",
		"certified to ISO9001:2015", "see main.go:120", "MAC 00:1a:2b:3c:4d:5e, at 12:30:45",
		"WWN 50:06:01:60:3e:a0:12:34",
		"https://www.scaleway.com/en/docs/object-storage/", "https://docs.aws.amazon.com/s3/",
		"project 6170692e-7363-416c-a577-61792e636f6d",
		"MIG-c6d4f1ef-42e4-5de3-91c7-45d71c87eb3f", "password=$DB_PASSWORD", "password: <your password>", "token: none",
		"The password is stored in OpenBao", "key-rotation-policy-for-backups-2026",
		"NVIDIA-A100-SXM4-80GB-699-2G506-0210-300",
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl",
		"std::vector and dead::beef",
		"/scratch/Users/ImageNet2012/ILSVRC2012_img_train", "Standard_NC24ads_A100_v4", "gpu:a100:4",
		"PWD=/home/lab/work",
		"Basic authentication is off", "The kubeconfig lives in the reef", "config.local.yaml", "--gres=gpu:h100:2",
	} {
		assert.Empty(t, Scan("description", text), text)
	}
}

func TestNearMisses(t *testing.T) {
	for text, class := range map[string]Class{
		"https://s3.fr-par.scw.cloud/docs/a.pdf": Endpoint, "gpu01:22": Endpoint, "pass=madeUp7": Secret,
	} {
		assert.True(t, has(Scan("description", text), class), text)
	}
	assert.Empty(t, Scan("description", "node:22, see https://api.example.org/docs; the first pass is slow"))
}

func TestSpellingsOfSecretsAndEndpoints(t *testing.T) {
	// In each, what must be hidden is between ‹ and ›.
	for _, text := range []string{
		"curl -u monitor:‹Vq7tLmz29xRw› https://example.org", "curl -s --user 'ops:‹plum tree›' -X POST",
		"mysql -u root -p‹S3cr3tPa55›", "mysqldump -h db -uapp -p'‹quince›' shop",
		"sshpass -p '‹plum2tree2x›' ssh -p 22",
		"docker login -u ci -p ‹plumtree› example.org", "ipmitool -I lanplus -U ADMIN -P ‹QWJHDKSLPA› power on",
		"redis-cli -a ‹plumtree› ping", "ldapsearch -D cn=admin -w ‹plumtree›", "smbclient -U lab%‹plumtree› -L nas",
		"snmpwalk -v2c -c ‹n0tpubl1c› switch", "echo 'lab:‹plumtree›' | sudo chpasswd",
		"openssl enc -pass pass:‹plumtree›",
		"sqlplus scott/‹plumtree@orcl›", "htpasswd -b users lab ‹plum2tree›", "vault login ‹8Hq2plumtree›",
		"wandb login ‹0f3a9c1b7e5d4a2c8b6e0f3a9c1b7e5d4a2c8b6e›", "SNMP community string: ‹n0tpubl1c›",
		"snmp-server community ‹n0tpubl1c› RO", "basic_auth=('ops@example.org','‹R@ven882211›')",
		`requests.get(url, auth=HTTPBasicAuth("ops", "‹R@ven882211›"))`, `auth=("ops", "‹raven882211›")`,
		"pw: ‹Sommer2026!›", "Passwort: ‹Sommer2026›", "Login is admin / ‹Tr0ub4dor&3›", "creds are root:‹hunter22›",
		"BMC: admin/‹Calvin2024›", "The password for the BMC is ‹Calvin2024›.", "password was changed to ‹Herbst2026!›",
		"<password>‹plumtree›</password>", "CREATE USER app IDENTIFIED BY '‹plumtree›';", "WITH PASSWORD '‹plumtree›';",
		"requirepass ‹plum2tree›", "root:‹$6$saltsalt$Zl0kW8aQv3xPplumtree›", "use admin:‹Pa55w0rd!› for now",
		"PIN for the rack: ‹483920›", `passphrase "‹purple plum tree›"`, "sudo password same as before (‹Summer2025#›)",
		"lab:‹Sup3rS3cret›@files.example.org", "license key ‹ABCDE-12345-FGHIJ-67890›",
		"IPMI creds ADMIN / ‹XKQPLMZTRA›", "Contraseña: ‹Verano2026›",
	} {
		secret := text[strings.Index(text, "‹")+len("‹") : strings.Index(text, "›")]
		text = strings.NewReplacer("‹", "", "›", "").Replace(text)
		assert.NotContains(t, Redact(text), secret)
	}
	for _, text := range []string{
		"ssh ml@gpu07.cs.example.edu", "ssh -J jump ml@atlas", "scp a.tar lab@example.org:/srv",
		"mount nas01:/export/datasets",
		"The database lives at db-prod.example.com", "It runs on hermes.cs.example.edu", `Share: \\files\research`,
		"API base is https://llm.example.com/v1", "https://models.example.com/api/generate",
		"https://grafana.example.com",
		"endpoint: https://hermes.example.com", "DNS 8.8.8.8", "gateway 12.2.1.4", "NAS 10.0.0.5",
		"Oracle runs at 10.2.0.4",
		"51.15.200.7", "the box is at 5.9.143.22", "psql -h shop.example.com", "printer.local",
		"Grafana: https://monitor.example.org/d/abc", "27000@flex.example.com", "LDAP at ad1.corp.example.com",
	} {
		assert.True(t, has(Scan("description", text), Endpoint), text)
	}
}

func TestWhatOnlyLooksLikeThemPasses(t *testing.T) {
	for _, text := range []string{
		"DB_PASSWORD=os.getenv('DB_PASSWORD')", `password = os.environ["PW"]`, "password: var.db_password",
		"--secret=oracle_pwd", "AWSServiceRoleForEc2Spot2024FleetAutoScalingV2", "Win2k19SqlStd2017Gen2EuWest1ProdDb03",
		"vendor/appserver:12.2.1.4", "cuDNN 9.1.0.70", "Budget line 4.2.1.3", "WebLogic Server 10.3.6.0",
		"nvidia-curand-cu12==10.3.2.106", "Runs on 19.3.0.0 since May", "config.local", "jdk.internal",
		"mysql -u root -p shop", "curl -u $USER:$TOKEN", "docker run -p 8080:80 nginx", "sshpass -e ssh -p 2222",
		"wandb login before the first run", "Login is by SSO / SAML2", "The password policy is in Confluence",
		"Passwords are hashed with SHA-256", "Ask ops@cs.example.edu", "git clone git@github.com:lab/code.git",
		"See https://platform.example.com/docs/api/v1", "https://jira.example.com/browse/OPS-12",
		"https://gitlab.example.com/infra/hosts/-/issues/7", "Prices at https://cloud.example.com/pricing",
		"Bought from shop.example.com", "torch.nn.functional and rbac.authorization.k8s.io", `C:\Users\lab`,
		"-v data:/var/lib/data", "arn:aws:apigateway:us-west-2::/restapis/pg73f0cf05/stages/prod",
		"//compute.googleapis.com/projects/p/zones/z/instances/4207651327841234567",
	} {
		assert.Empty(t, Scan("description", text), text)
	}
}

func TestPingURLsRecoveryCodesAndSecretsInHandles(t *testing.T) {
	const uuid = "5bf66975-d4c7-4bf5-bcc8-b8d8a82ea278"
	for _, text := range []string{
		"Pings https://hc-ping.com/‹" + uuid + "› after each run", "curl hc-ping.com/‹" + uuid + "›/fail",
		"https://hc-ping.com/‹fqOOd6-F4MMNuCEnzTU01w›/db-backups", "https://checks.example.org/ping/‹" + uuid + "›",
		"https://cronitor.link/p/‹0f3a9c1b7e5d4a2c8b6e0f3a9c1b7e5d›/nightly", "https://nosnch.in/‹c2354d53d2›",
		"https://uptime.betterstack.com/api/v1/heartbeat/‹Xk3vQ9mZr7TbW2nLp8YcD4sH›",
		"http://kuma:3001/api/push/‹Q7xK2mZr9T›?status=up",
		"https://push.statuscake.com/?PK=‹9f3a7c1b5e2d4a6›&TestID=1",
		"Recovery codes: ‹4f9a2-c81d7› 93be0-7a5c4", "Recovery codes: 4f9a2-c81d7, ‹93be0-7a5c4›.",
		"2FA backup codes for the registrar are 1234 5678 and ‹8765 4321›", "recovery code is ‹X7K2-9QMZ-R4TB›",
		"Emergency scratch codes\n1. 48291037\n2. ‹90217463›\n", "MFA recovery code: ‹abcde-fghi7›",
		"secret:platform/‹Tr0ub4dor&3›", "secret:db/prod#‹S3cr3tPa55›", "secret:‹S3cr3tPa55›",
		"secret:lab/wandb/‹0f3a9c1b7e5d4a2c8b6e0f3a9c1b7e5d4a2c8b6e›", "secret:lab/db/password=‹plumtree›",
		"secret:lab/password/‹Summer2026›", "secret:scaleway/secret-key/‹" + uuid + "›",
		"secret:lab/‹Xk3vQ9mZr7TbW2nL›",
	} {
		secret := text[strings.Index(text, "‹")+len("‹") : strings.Index(text, "›")]
		text = strings.NewReplacer("‹", "", "›", "").Replace(text)
		assert.NotContains(t, Redact(text), secret)
	}
	assert.True(t, has(Scan("extra/recovery_codes", "4f9a2-c81d7"), Secret))
	for _, text := range []string{
		"https://healthchecks.io/docs/http_api/", "Pings hc-ping.com after each run", "https://hc-ping.com/<uuid>",
		"https://github.com/lab/ping/commit/9fceb02d0ae598e9", "https://example.org/push/notifications-guide",
		"Recovery codes are in the safe, since 2026-01-15", "Backup codes: see OPS-12345",
		"The backup code runs nightly",
		"Recovery codes are in secret:lab/registrar/recovery", "secret:k8s-prod01/s3backup2/gpu01node7#password",
		"secret:lab/GpuNode7/AdminPassword", "secret:scaleway/" + uuid + "/writer", "secret:lab/users/ops@example.org",
		"secret:lab/tokens/runner-2026", "secret:aws/prod#AWS_SECRET_ACCESS_KEY", "secret:lab/keys/id_ed25519",
	} {
		assert.False(t, has(Scan("description", text), Secret), text)
	}
}

func TestEveryIDOfARealBillPasses(t *testing.T) {
	rows, err := csv.NewReader(bytes.NewReader(testkit.Read(t,
		testkit.Shared(t, "bills", "focus_sample.csv")))).ReadAll()
	require.NoError(t, err)
	column := slices.Index(rows[0], "ResourceId")
	for _, row := range rows[1:] {
		assert.Empty(t, Scan("external_ids/bill", row[column]), row[column])
	}
}

func TestFieldDecides(t *testing.T) {
	const uuid = "6170692e-7363-416c-a577-61792e636f6d"
	for field, secret := range map[string]bool{
		"extra/secret_key": true, "extra/SCW_SECRET_KEY": true, "extra/apiToken": true, "control/password": true,
		"external_ids/scaleway": false, "extra/project_id": false, "extra/secret_id": false, "description": false,
	} {
		assert.Equal(t, secret, has(Scan(field, uuid), Secret), field)
	}
	assert.Empty(t, Scan("control/password", "ask the lab manager"))
	assert.Empty(t, Scan("control/ssh_key", "~/.ssh/id_ed25519"))
	assert.Empty(t, Scan("extra/firmware", "7.10.30.0"))
}

func TestFalseAlarmsOnRealProse(t *testing.T) {
	lines := strings.Split(
		strings.TrimSpace(string(testkit.Read(t, testkit.Shared(t, "prose", "descriptions.jsonl")))), "\n")
	alarms := 0
	for _, line := range lines {
		var row struct{ Text string }
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		if found := Scan("description", row.Text); len(found) > 0 {
			alarms++
			t.Logf("%s: %s", found[0].What, row.Text[found[0].Start:found[0].End])
		}
	}
	t.Logf("false alarms: %d of %d", alarms, len(lines))
	assert.LessOrEqual(t, alarms*100, len(lines))
}

// madeUp fills a pattern: {a20} is 20 letters and digits, {U} capitals and digits, {x} hex, {b} base64,
// {u} URL-safe base64, {l} lower case and digits, {d} digits, {o} an octet.
func madeUp(r *rand.Rand, pattern string) string {
	const lower, upper, digits = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	alphabets := map[byte]string{'a': lower + upper + digits,
		'U': upper + digits,
		'x': digits + "abcdef",
		'b': lower + upper + digits + "+/",
		'u': lower + upper + digits + "-_", 'l': lower + digits, 'd': digits}
	before, rest, found := strings.Cut(pattern, "{")
	if !found {
		return pattern
	}
	spec, rest, _ := strings.Cut(rest, "}")
	if spec == "o" {
		return before + fmt.Sprint(1+r.IntN(254)) + madeUp(r, rest)
	}
	var n int
	_, _ = fmt.Sscan(spec[1:], &n)
	for range n {
		before += string(alphabets[spec[0]][r.IntN(len(alphabets[spec[0]]))])
	}
	return before + madeUp(r, rest)
}

func TestCatchesMadeUpSecretsAndEndpoints(t *testing.T) {
	const uuid = "{x8}-{x4}-4{x3}-a{x3}-{x12}"
	patterns := map[Class][]string{
		Secret: {
			"SCW{U17}", "AKIA{U16}", "ghp_{a36}", "github_pat_{a22}_{a59}", "glpat-{u20}", "hvs.{u90}", "s.{a24}",
			"xoxb-{d12}-{d13}-{a24}",
			"sk_live_{a24}", "AIza{u35}", "sk-proj-{u48}", "sk-ant-api03-{u90}", "hf_{a34}", "npm_{a36}",
			"dop_v1_{x64}", "SG.{u22}.{u43}",
			"AGE-SECRET-KEY-1{U58}",
			base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"HS256"}`)) + ".eyJ{u40}.{u43}",
			"-----BEGIN OPENSSH PRIVATE KEY-----\n{b70}", "postgres://app:{a12}@db.example/x",
			"https://ci:{a16}@git.example.org/r.git",
			"password={l8}", "Uid=report;Password=madeUpPlumTree;Pooling=true", "PGPASSWORD={a10}", "password: {a6}7q",
			"the password is Plum{d4}!",
			`"api_key": "{x32}"`, "SCW_SECRET_KEY=" + uuid, "secret key " + uuid, "X-Auth-Token: " + uuid,
			"Authorization: Bearer {a32}",
			"AccountKey={b86}==", "aws_secret_access_key = {b40}", "{b40}", "{a32}", "{u43}", "{x48}", "{l40}",
			"WANDB_API_KEY={x40}",
			"https://hooks.slack.com/services/T{U8}/B{U10}/{a24}", "https://example.org/f?sv=1&sig={a43}",
			"--password {a8}9z",
		},
		Endpoint: {
			"s3://{l8}/db", "gs://{l8}", "abfss://c@{l6}.dfs.core.windows.net", "redis://cache",
			"mongodb+srv://{l6}.example.net", "amqps://mq.example",
			"jdbc:postgresql://db/x", "s3.fr-par.scw.cloud", "https://{l8}.s3.nl-ams.scw.cloud",
			uuid + ".api.k8s.fr-par.scw.cloud",
			"{l8}.eu-west-1.rds.amazonaws.com", "storage.googleapis.com/{l6}", "{l8}.blob.core.windows.net",
			"db{d2}.example.org:5432", "cache-{d2}:6379",
			"localhost:8200", "10.{o}.{o}.{o}", "192.0.2.{o}:22", "198.51.100.0/24", "2001:db8::{x3}1",
			"[2001:db8:{x4}::1]:443", "fd00:{x4}:0:0:0:0:0:1",
			"pg.data.svc.cluster.local", "http://203.0.113.{o}/admin", "https://panel.example.org:8443",
			"apiVersion: v1\nkind: Config\nclusters: []",
		},
	}
	r := rand.New(rand.NewPCG(1, 2))
	caught, total := 0, 0
	for _, class := range []Class{Secret, Endpoint} {
		for _, pattern := range patterns[class] {
			hits := 0
			for i := range 20 {
				value := madeUp(r, pattern)
				text := fmt.Sprintf([]string{
					"%s", "Use %s for now.", "Old notes (%s), to tidy", "line one\n%s\nline three",
				}[i%4], value)
				total++
				if has(Scan("description", text), class) {
					hits++
					if class == Secret {
						assert.NotContains(t, Redact(text), value)
					}
				}
			}
			caught += hits
			assert.GreaterOrEqual(t, hits, 16, pattern)
		}
	}
	t.Logf("caught: %d of %d, in %d kinds", caught, total, total/20)
	assert.GreaterOrEqual(t, caught*100, total*95)
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		"postgres://a:b@c:1/d?x=s3://e", "password is 'x y'", "[::1]:80 1.2.3.4",
		"curl -u a:bcd | ssh e@f.g.org auth=('h', 'i')", "Bearer eyJhbGciOiJIUzI1NiJ9.e30.x",
	} {
		f.Add("token", seed)
	}
	f.Fuzz(func(t *testing.T, field, text string) {
		for _, m := range Scan(field, text) {
			require.True(t, 0 <= m.Start && m.Start <= m.End && m.End <= len(text), m)
		}
		Redact(text)
	})
}
