# `make` runs the plan, draws the figures, sets the table and compiles out/paper.pdf.
PQSHAKE ?= $(firstword $(wildcard $(CURDIR)/../../target/release/pqshake) pqshake)
PLOT := "$(PQSHAKE)" plot out/results
LATEX := pdflatex -interaction=batchmode -halt-on-error -output-directory=out paper.tex

.DELETE_ON_ERROR:

out/paper.pdf: paper.tex out/results/summary.csv Makefile
	"$(PQSHAKE)" report out/results --experiment networks --format latex \
		--columns network,sig,median,change,trips >out/times.tex
	$(PLOT) --where experiment=loss --x loss --y p95 --series sig --panels rtt --width page --out out/loss
	$(PLOT) --where 'experiment=loss rtt_ms=150 loss_percent=4' --kind ccdf --series sig --out out/tail
	$(PLOT) --where experiment=size --x sig_signature_bytes --out out/size
	$(PLOT) --where experiment=device --kind bars --x client_device --series sig --out out/device
	$(LATEX)
	$(LATEX)

out/results/summary.csv: plan.toml
	rm -rf out/results && mkdir -p out
	"$(PQSHAKE)" run plan.toml --out out/results $(ARGS) >/dev/null
