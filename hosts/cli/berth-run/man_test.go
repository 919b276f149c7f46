package main

import (
	"testing"

	"github.com/berth/berth/internal/testkit"
)

func TestTheManualPagesAreCurrent(t *testing.T) { testkit.ManPageIsCurrent(t, newApp(nil)) }
