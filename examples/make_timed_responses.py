"""Write timed_responses.csv: 794 simulated people on a 25-item paper test with a tight limit."""

from pathlib import Path

from ata_speed.analysis.fairness.simulated import simulate_responses

if __name__ == "__main__":
    responses, _ = simulate_responses(seed=1)
    responses.to_csv(Path(__file__).with_name("timed_responses.csv"), index=False)
