package cli

import (
	"math"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
)

func budgetCommand() *cli.Command {
	return &cli.Command{
		Name: "budget", Usage: summary(core.Budget.Info),
		Description: `The budgets are in <data>/budgets.json, which berth budget set writes.

berth budget --check`,
		Flags: []cli.Flag{
			option.String("consumer", "only those of the consumer with this `NAME`"),
			option.String("month", "as of the end of this `YYYY-MM` (default: now)"),
			option.String("quarter", "as of the end of this `YYYY-QN`"),
			option.Bool("check", "exit 1 if any is spent, or cannot count some of its cost"),
		},
		Action: action(func(in *invocation) error {
			in.refuseOwnData()
			all, err := do(in, core.Budget, cost.BudgetRequest{
				Consumer: in.String("consumer"), Month: in.String("month"), Quarter: in.String("quarter"),
			})
			if err != nil {
				return err
			}
			return verdict(show(in, all, view.Budgets), all.OK || !in.Bool("check"))
		}),
		Subcommands: []*cli.Command{setBudgetCommand()},
	}
}

func setBudgetCommand() *cli.Command {
	return &cli.Command{
		Name: "set", Usage: "write a grant or a limit, or change what you give of one", ArgsUsage: "NAME",
		Description: `A consumer may have a share, and dates: robotics=0.5@2026-09-01..2027-02-28.

berth budget set erc-vision --amount 150000 --currency EUR --from 2026-03-01 --until 2029-02-28 --consumer vision
berth budget set chat-limit --gpu-hours 2000 --per month --consumer chat
berth budget set hpc-2027 --service-units 50000 --server hpc --weight a100=1 --from 2027-01-01 --until 2027-12-31`,
		Flags: []cli.Flag{
			option.String("amount", "the `AMOUNT` of money"),
			option.String("currency", "its `CODE` (default: the only one that the data folder uses)"),
			option.String("gpu-hours", "or else the `NUMBER` of GPU-hours"),
			option.String("service-units", "or else the `NUMBER` of a cluster's service units"),
			option.String("server", "the `NAME` of that cluster"),
			option.List("weight", "the service units of one GPU-hour, as `TYPE=NUMBER` (default: 1 for any type)"),
			option.String("from", "its first `DATE`"),
			option.String("until", "its last `DATE`"),
			option.String("per", "or else its `PERIOD`: month or year"),
			option.List("consumer", "whose cost it bears, as `NAME[=SHARE][@FROM..UNTIL]`; give all of them"),
			option.String("note", "a `TEXT` for whoever reads the file"),
		},
		Action: action(setBudget),
	}
}

func setBudget(in *invocation) error {
	req := cost.SetBudgetRequest{
		Name:         in.operand(),
		Amount:       in.String("amount"),
		Currency:     strings.ToUpper(in.String("currency")),
		GPUHours:     in.Number("gpu-hours"),
		ServiceUnits: in.Number("service-units"),
		Server:       in.String("server"),
		Weights:      map[string]float64{},
		Per:          in.String("per"),
		From:         in.String("from"),
		Until:        in.String("until"),
		Note:         in.String("note"),
	}
	for _, weight := range in.List("weight") {
		gpuType, units, _ := strings.Cut(weight, "=")
		req.Weights[gpuType] = in.numberIn("weight", units)
	}
	for _, consumer := range in.List("consumer") {
		req.Consumers = append(req.Consumers, in.covered(consumer))
	}
	return editFile(in, core.BudgetSet, req)
}

// covered reads NAME[=SHARE][@FROM..UNTIL]. An @ with no dates after it belongs to the name.
func (in *invocation) covered(consumer string) (c cost.Covered) {
	if at := strings.LastIndex(consumer, "@"); at >= 0 && strings.Contains(consumer[at:], "..") {
		c.From, c.Until, _ = strings.Cut(consumer[at+1:], "..")
		consumer = consumer[:at]
	}
	name, share, hasShare := strings.Cut(consumer, "=")
	c.Name = name
	if hasShare {
		c.Share = in.numberIn("consumer", share)
	}
	if hasShare && c.Share == 0 {
		in.Complain("a share in --consumer must be above 0; leave the consumer out to give it none")
	}
	return c
}

// numberIn reads the number after a flag's equals sign.
func (in *invocation) numberIn(flag, text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		in.Complain("--%s takes a number after its =, such as 0.5", flag)
	}
	return number
}
