"""The rules of the PSO-LA paper, one by one."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from swarm_ray.search import Box, SubsetSpace
from swarm_ray.search.automata import reinforce
from tests.search.drive import Planted, drive, start, step


def started(algorithm, n_features=200, **settings):
    """A swarm that has been told its first scores, and is about to move."""
    search = start(SubsetSpace(n_features), algorithm=algorithm, **settings)
    rounds = search.rounds()
    next(rounds)
    search.fitnesses = np.full(search.size, 0.5)
    search.best_position, search.best_fitness = search.position.copy(), search.fitnesses.copy()
    search.generation = 1
    return search


def test_velocity_is_inertia_plus_two_uniform_pulls():
    rules = {"inertia": 0.5, "c1": 1.0, "c2": 3.0, "max_velocity": 50}
    swarm = started("pso", 3000, pso=rules)
    swarm.position[:], swarm.velocity[:] = False, 4
    swarm.best_position[:] = False
    swarm.best_fitness[0] = 1
    swarm.best_position[0, :1000] = True  # the swarm's best
    swarm.best_position[1, 1000:2000] = True  # particle 1's own
    swarm.accelerate()
    social, cognitive, neither = swarm.velocity[1].reshape(3, -1)
    assert stats.kstest(social, stats.uniform(2, 3).cdf).pvalue > 0.001
    assert stats.kstest(cognitive, stats.uniform(2, 1).cdf).pvalue > 0.001
    assert (neither == 2).all()


def test_velocity_is_clipped():
    swarm = started("pso")
    swarm.velocity *= 100
    swarm.accelerate()
    assert np.abs(swarm.velocity).max() == 6


@pytest.mark.parametrize("velocity", [-3, -0.5, 0, 2])
def test_a_bit_is_one_with_probability_sigmoid_of_its_velocity(velocity):
    swarm = started("pso", 2000)
    swarm.velocity[:] = velocity
    assert swarm.draw().mean() == pytest.approx(expit(velocity), abs=0.01)


@pytest.mark.parametrize("velocity", [-1, 0, 0.3])
def test_nbpso_flips_with_probability_tanh_of_the_speed(velocity):
    swarm = started("nbpso", 2000)
    swarm.velocity[:] = velocity
    flipped = swarm.draw() != swarm.position
    assert flipped.mean() == pytest.approx(abs(np.tanh(velocity)), abs=0.01)


def test_a_memory_is_replaced_only_by_a_better_position():
    swarm = started("pso", population={"size": 3})
    before, moved = swarm.best_position.copy(), ~swarm.position
    swarm.remember(np.arange(3), moved, np.array([0.4, 0.5, 0.6]))
    assert np.array_equal(swarm.best_position, [before[0], before[1], moved[2]])
    assert swarm.best_fitness.tolist() == [0.5, 0.5, 0.6]


@pytest.mark.parametrize(
    ("rules", "leaders"),
    [
        ({}, [3]),
        ({"neighborhood": "ring"}, [0, 0, 3, 3, 3, 0]),
        ({"neighborhood": "ring", "ring_radius": 2}, [0, 3, 3, 3, 3, 3]),
    ],
)
def test_who_leads(rules, leaders):
    swarm = started("pso", population={"size": 6}, pso=rules)
    swarm.best_fitness = np.array([0.8, 0.1, 0.2, 0.9, 0.3, 0.4])
    assert swarm.leaders().tolist() == leaders


def test_inertia_falls_from_first_to_last_iteration_on_a_function():
    swarm = start(Box(np.zeros(2), np.ones(2)), algorithm="pso", population={"iterations": 6})
    weights = [swarm.inertia() for _ in swarm.generations()]
    assert weights == pytest.approx([0.9, 0.8, 0.7, 0.6, 0.5, 0.4])


def test_bits_settle_at_the_default_inertia_and_not_at_a_falling_one():
    problem = Planted(100, 30)

    def disagreement(**rules):
        last = drive(problem, problem.space(), algorithm="pso", pso=rules).batches[-1]
        return (last != (last.mean(axis=0) > 0.5)).mean()

    assert disagreement() < 0.03
    assert disagreement(inertia=0.9, final_inertia=0.4) > 0.2


def test_reward_moves_inward_and_penalty_outward_or_changes_the_action():
    states = np.array([1, 4, 5, 1, 2, 5, 3], np.int8)
    rewarded = np.array([1, 1, 1, 0, 0, 0, 0], bool)
    penalised = np.array([0, 0, 0, 1, 1, 1, 0], bool)
    changes = reinforce(states, rewarded, penalised, innermost=5)
    assert states.tolist() == [2, 5, 5, 1, 1, 4, 3]
    assert np.flatnonzero(changes).tolist() == [3]


@pytest.mark.parametrize(("protect", "draws_needed"), [(True, 5), (False, 1)])
def test_depth_protects_a_bit_from_the_swarms_draw(protect, draws_needed):
    rules = {"start_state": 5, "mutation_rate": 0, "protect": protect}
    swarm = started("pso-la", automata=rules)
    before = swarm.position.copy()
    swarm.velocity = np.where(before, -50, 50).astype(np.float32)
    for _ in range(draws_needed):
        assert np.array_equal(swarm.position, before)
        swarm.move()
    assert np.array_equal(swarm.position, ~before)
    assert (swarm.states == 1).all()


def test_mutation_adds_a_cauchy_number_to_one_element_in_d():
    swarm = started("pso-la", 50, population={"size": 8000}, automata={"mutation_rate": 0.25})
    swarm.velocity[:] = 0
    swarm.mutate(swarm.position)
    added = swarm.velocity[swarm.velocity != 0]
    assert len(added) == pytest.approx(8000 * 0.25, rel=0.1)
    assert stats.kstest(added, "cauchy").pvalue > 0.001


def test_mutation_of_the_position_changes_bits_and_no_velocity():
    swarm = started("pso-la", automata={"mutation_rate": 1, "mutate": "position"})
    bits, velocity = swarm.position.copy(), swarm.velocity.copy()
    swarm.mutate(bits)
    assert 0 < (bits != swarm.position).sum() < 30
    assert np.array_equal(swarm.velocity, velocity)


@pytest.mark.parametrize(
    ("f2", "state", "undo", "new_state", "action_changes"),
    [
        (0.4, 3, True, 4, False),
        (0.5, 3, True, 2, False),
        (0.6, 3, True, 2, False),
        (0.6, 1, True, 1, True),
        (0.6, 3, False, 1, True),
    ],
)
def test_a_trial_rewards_the_flipped_bits_only_if_f1_beats_f2(
    f2, state, undo, new_state, action_changes
):
    swarm = started("pso-la", automata={"start_state": state, "undo_trials": undo})
    before = swarm.position.copy()
    swarm.rounds = swarm.try_flips
    trials = step(swarm, f2)
    swarm.ask()

    particles = (trials[:, None] != before).sum(axis=2).argmin(axis=1)
    flipped = np.zeros_like(before)
    flipped[particles] = trials != before[particles]
    assert flipped.sum() == 3 * 2
    assert np.array_equal(swarm.states, np.where(flipped, new_state, state))
    assert np.array_equal(swarm.position, before ^ (flipped & action_changes))
    assert (swarm.best_fitness[particles] == max(f2, 0.5)).all()


def test_the_automata_make_particles_change_fewer_bits():
    problem = Planted(300, 50)

    def changes(algorithm):
        trace = drive(problem, problem.space(), algorithm=algorithm, population={"iterations": 20})
        swarms = np.array([batch for batch in trace.batches if len(batch) == 30])
        return (swarms[1:] != swarms[:-1]).mean()

    assert changes("pso-la") < changes("pso") / 2


def test_newcomers_let_a_full_particle_find_more():
    def found(rate):
        problems = [Planted(500, 10, seed) for seed in range(3)]
        settings = {"algorithm": "pso", "pso": {"newcomer_rate": rate}}
        return sum(drive(p, p.space(max_features=10), **settings).chosen.score for p in problems)

    assert found(0.5) > found(0)


def test_a_trial_can_be_kept_out_of_the_particles_memory():
    swarm = started("pso-la", automata={"remember_trials": False})
    swarm.rounds = swarm.try_flips
    step(swarm, 0.9)
    swarm.ask()
    assert (swarm.best_fitness == 0.5).all()


def test_a_particle_rebounds_from_a_wall():
    swarm = start(Box(np.zeros(2), np.ones(2)), algorithm="pso", pso={"rebound": 0.25})
    swarm.position, swarm.velocity = np.array([[0.5, 0.5]]), np.array([[0.25, 2.0]])
    swarm.move()
    assert (swarm.position.tolist(), swarm.velocity.tolist()) == ([[0.75, 1]], [[0.25, -0.5]])
