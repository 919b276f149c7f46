package http_test

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/browser"
)

func TestThePageHoldsStillThroughUpdates(t *testing.T) {
	v := newVisit(t, "admin")
	v.Resize(browser.Narrow)
	const where = `[document.activeElement.ariaLabel, getSelection(), document.activeElement === window.kept]`
	v.Eval(`(window.kept = $("[aria-label='Release speech/S2']")).focus()`)
	v.Eval(`getSelection().selectAllChildren($("tbody p"))`)
	before := v.Eval(where)
	assert.Equal(t, "Release speech/S2,ablation,true", before)
	// An admin's own row comes first.
	v.run("BERTH_USER=admin berth allocate --server atlas --pkg first --exp e")
	v.See("tbody tr", "first/e")
	assert.Equal(t, before, v.Eval(where))
	assert.Equal(t, "true", v.Eval("kept.getBoundingClientRect().bottom <= innerHeight && scrollY > 0"))

	// The age of the stray's snapshot moves on in the very text that is selected.
	stray := v.Text(".attention")
	v.Eval(`((text) => getSelection().setBaseAndExtent(text, 0, text, 14))($(".attention p").lastChild)`)
	v.SeeNo(".attention", stray)
	assert.Equal(t, "GPU 3 of atlas", v.Eval("getSelection()"))

	v.Type(kb.Enter)
	v.Click("#dialog [name=reason]")
	v.Type("half a sent")
	v.run("BERTH_USER=admin berth release --mine")
	v.SeeNo("tbody", "first/e")
	v.Type("ence")
	assert.Equal(t, "half a sentence", v.Eval("document.activeElement.value"))
}

func TestASlowLinkOrALostReplyBooksOnce(t *testing.T) {
	v := newVisit(t, "user")
	v.goTo("place?pkg=slow&exp=e", "atlas")
	letGo := v.line.hold("/v1/allocate")
	v.Press("Allocate on atlas")
	v.See("#notice", "Booking on atlas…")
	v.Press("Allocate on atlas")
	letGo()
	v.See("#dialog", "Booked")
	assert.Len(t, v.allocationsOf("slow"), 1)
	v.Press("Close")

	v.fillIn(map[string]string{"pkg": "lost"})
	v.line.loseReplies("/v1/allocate")
	v.Press("Allocate on hpc")
	v.See("#notice", "may or may not have been done")
	v.Look("lost-reply")
	v.Press("Allocate on hpc")
	v.See("#notice", "may or may not have been done")
	v.line.mend()
	v.Press("Try again")
	v.See("#dialog", "Booked")
	assert.Len(t, v.allocationsOf("lost"), 1)

	v.Press("Close")
	v.fillIn(map[string]string{"pkg": "reloaded"})
	v.line.loseReplies("/v1/allocate")
	v.Press("Allocate on hpc")
	v.See("#notice", "may or may not have been done")
	v.line.mend()
	v.Reload()
	v.Press("Allocate on hpc")
	v.See("#dialog", "Booked")
	assert.Len(t, v.allocationsOf("reloaded"), 1)
}

func TestNoFigureIsShownAsWhatItIsNot(t *testing.T) {
	v := newVisit(t, "viewer")
	v.goTo("cost?month=2026-09", "EUR")
	letGo := v.line.hold("/v1/cost")
	v.goTo("cost?month=2026-08", "Cost in August 2026", "Loading")
	assert.NotContains(t, v.Text("#view"), "EUR")
	letGo()
	v.See("#view", "EUR")

	v.line.cut()
	v.Eval("history.back()")
	v.See("#view", "Cost in September 2026", "This could not be loaded")
	v.See("#trouble", "The server cannot be reached", "may be out of date")
	v.Look("cut-off")
	v.run("berth allocate --pkg meanwhile --exp e")
	v.line.mend()
	v.See("#view", "EUR")
	v.goTo("servers", "meanwhile/e")
	v.SeeNo("#trouble", "cannot be reached")

	ledger := v.Resource("allocations.jsonl")
	testkit.Write(t, ledger, "not an entry\n"+string(testkit.Read(t, ledger)))
	v.goTo("cost", "EUR")
	v.See("#trouble", "Warning", "line 1")
}

func TestSigningInAndOut(t *testing.T) {
	v := newVisit(t, "user")
	v.goTo("place?pkg=private&exp=e", "atlas")
	v.line.cut()
	v.Press("Sign out")
	v.See("#notice", "you are still signed in")
	v.See("#who", "user")
	v.line.mend()
	v.Press("Try again")
	v.See("#view", "Sign in")
	v.Reload()

	signIn := func(b *browser.Browser, token string) {
		b.Set("[name=token]", token)
		b.Press("Sign in")
	}
	signIn(v.Browser, "pässword ✓")
	v.See("#view", "That is not a token")
	signIn(v.Browser, "berth_unknown")
	v.See("#view", "unknown or revoked")
	signIn(v.Browser, v.tokens["other"])
	v.Press("Book")
	v.Until(`$("[name=pkg]") !== null`)
	assert.Empty(t, v.Eval(`$("[name=pkg]").value`)+v.Text("#notice"), "nothing is left of the last user")

	v.Open(v.line.URL + "/#token=berth_old")
	v.See("#notice", "unknown or revoked", "still signed in as other")
	v.See("#who", "other")

	tab := v.Tab()
	tab.Open(v.line.URL + "/#token=" + v.tokens["revoked"])
	v.See("#who", "revoked (admin)")
	v.run("berth token revoke --tokens tokens.json --user revoked")
	for _, b := range []*browser.Browser{v.Browser, tab} {
		b.See("#view", "your token was revoked")
	}
}
