//! Which times count as episodes, and whose they are.

super::stories! {
    a_card_that_is_away_four_minutes_in_every_five_is_flapping:
        [Lists("ab"), Times(2, &[Lists("b"), Minutes(4), Lists("ab"), Minutes(1)]), Open(""),
         Lists("b"), Minutes(4), Lists("ab"), Alerting("flapping a"), Unhealthy("a"), Losses('a', 3)];
    a_card_that_crashes_every_other_probe_is_flapping:
        [Lists("ab"), Times(3, &[Fail("a", Crash), Pass("ab"), Minutes(10)]), Open("flapping a"), Fail("a", Crash), Open("flapping a")];
    the_episodes_that_flapping_explains_are_still_events:
        [Lists("ab"), Times(3, &[Crashes("nv"), Lists("ab")]), SkipEvents, Lists("b"), Lists("ab"), Crashes("nv"), Lists("ab"),
         Events("episode, problem_began driver_down nv, episode, problem_ended driver_down nv")];
    the_three_episodes_may_be_of_any_kind_and_span_restarts:
        [Lists("ab"), Lists("b"), Restart(0), Lists("ab"), Unavailable("a"), Lists("ab"), Unavailable(""), Lists("ab"),
         Restart(0), Lists("ab"), Fail("a", Kernel), Pass("a"), Open("flapping a")];
    three_losses_that_are_hours_apart_are_not_flapping:
        [Lists("ab"), Times(5, &[Lists("b"), Lists("ab"), Minutes(61)]), Open("")];
    a_failed_probe_and_the_loss_that_follows_are_one_episode:
        [Lists("ab"), Times(2, &[Fail("a", Crash), Lists("b"), Lists("ab"), Pass("a")]), Open("")];
    wrong_results_that_come_and_go_are_not_also_flapping:
        [Lists("a"), Times(4, &[Fail("a", WrongResult), Pass("a")]), Open("wrong_result a")];
    flapping_outlasts_a_reboot_and_ends_after_two_hours_of_calm:
        [Lists("ab"), Times(3, &[Lists("b"), Lists("ab")]), Reboot, Lists("ab"), Minutes(100), Lists("b"), Lists("ab"),
         Minutes(119), Open("flapping a"), Minutes(1), Open("")];
    an_absence_is_not_calm:
        [Lists("ab"), Times(3, &[Lists("b"), Lists("ab")]), Lists("b"), Minutes(180), Open("device_missing a, flapping a")];
    clear_ends_flapping_and_the_count_starts_again:
        [Lists("ab"), Times(3, &[Lists("b"), Lists("ab")]), Clear("a"), Open(""), Times(2, &[Lists("b"), Lists("ab")]), Open("")];
    a_card_that_goes_to_a_virtual_machine_and_back_is_not_flapping:
        [Lists("ab"), Times(4, &[Lists("b"), Vfio("a"), Lists("b"), Vfio(""), Lists("b"), Lists("ab")]), Open("")];
    nor_is_a_driver_whose_cards_all_do:
        [Lists("ab"), Times(4, &[Lists(""), Vfio("ab"), Crashes("nv"), Vfio(""), Crashes("nv"), Lists("ab")]), Open("")];
    an_absence_under_pause_all_is_no_episode:
        [Lists("ab"), Times(3, &[PauseAll, Resume, Lists("b"), Lists("ab")]), Times(3, &[Lists("b"), PauseAll, Resume, Lists("ab")]),
         Times(3, &[PauseAll, Resume, Crashes("nv"), Lists("ab")]), Open("")];
    a_card_or_a_driver_that_is_late_after_each_reboot_is_not_flapping:
        [Lists("ab"), Times(3, &[Reboot, Lists("b"), Lists("ab")]), Times(3, &[Reboot, Crashes("nv"), Lists("b"), Lists("ab")]), Open("")];
    a_restart_is_no_such_excuse:
        [Lists("ab"), Times(3, &[Restart(1), Lists("b"), Lists("ab")]), Open("flapping a")];
    a_listing_whose_second_try_works_is_an_episode_and_no_problem:
        [Lists("ab"), SkipEvents, Times(2, &[Blips, Lists("ab"), Events("episode"), Open("")]), Blips, Lists("ab"), Open("flapping nv")];
    a_drivers_crashes_are_not_its_cards_episodes:
        [Lists("ab"), Times(3, &[Crashes("nv"), Lists("ab")]), Open("flapping nv"), Unhealthy("ab"), Clear("nv"), Open("")];
    a_compiler_that_comes_and_goes_is_the_drivers_flapping:
        [Lists("ab"), Pass("ab"), Times(3, &[Fail("ab", Build), Pass("ab")]), Open("flapping nv")];
    a_card_that_flaps_under_two_platforms_is_counted_under_each_and_is_one_problem:
        [Lists("ab"), MesaLists("ab"), Times(2, &[Lists("b"), MesaLists("b"), Lists("ab"), MesaLists("ab")]), Open(""),
         Lists("b"), MesaLists("b"), Lists("ab"), MesaLists("ab"), Open("flapping a")];
}
