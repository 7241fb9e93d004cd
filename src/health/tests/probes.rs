//! Failed probes, wrong results and slow cards.

super::stories! {
    one_failed_probe_only_warns_though_the_card_is_busy_ever_after:
        [Lists("a"), Fail("a", Timeout), Busy("aaa"), Minutes(40), Open("probe_failed a"), Alerting(""), Unhealthy("")];
    one_failed_probe_under_each_of_two_platforms_only_warns:
        [Lists("a"), MesaLists("a"), Fail("a", Timeout), MesaFail("a"), Open("probe_failed a")];
    two_failed_probes_are_critical_until_one_passes:
        [Lists("ab"), Pass("ab"), Fail("aa", Crash), Open("probe_failing a"), Unhealthy("a"), Pass("a"), Open("")];
    failing_probes_keep_their_alert_across_a_driver_upgrade:
        [Lists("a"), Fail("aa", Crash), Minutes(10), Crashes("nv"), Minutes(6), Restart(0), NewDriverVersion, Lists("a"),
         Open("probe_failing a"), AgeInMinutes(16)];
    a_failing_card_that_drops_out_before_its_alert_is_only_missing:
        [Lists("ab"), Fail("aa", Crash), Lists("b"), Open("device_missing a")];
    a_failing_card_that_drops_out_after_its_alert_keeps_it:
        [Lists("ab"), Fail("aa", Crash), Minutes(10), Lists("b"), Open("device_missing a, probe_failing a")];
    probes_that_fail_on_all_of_a_drivers_cards_are_one_problem_across_a_restart:
        [Lists("ab"), Fail("abab", Build), Open("driver_probes_failing nv"), Unhealthy("ab"), Minutes(10), Restart(1),
         Alerting("driver_probes_failing nv"), Lists("ab"), Pass("a"), Open("probe_failing b")];
    a_card_that_is_never_probed_does_not_keep_a_broken_compiler_from_being_one_problem:
        [ProbeExclude('c'), Lists("abc"), Fail("abab", Build), Open("driver_probes_failing nv")];
    cards_that_fail_under_two_drivers_are_the_drivers_problems_also_once_they_are_unavailable:
        [Lists("ab"), MesaLists("ab"), Fail("abab", Build), MesaFail("abab"), Minutes(15), Unavailable("ab"), Lists("ab"), MesaLists("ab"),
         Open("driver_probes_failing mesa, driver_probes_failing nv")];
    excluding_a_card_from_probes_ends_its_failures_and_not_its_wrong_result:
        [Lists("a"), Fail("aa", Crash), ProbeExclude('a'), Open(""), Fail("a", WrongResult), Open("wrong_result a")];

    a_wrong_result_alerts_at_once_and_alone_and_no_good_probe_ends_it:
        [Lists("a"), Fail("a", WrongResult), Alerting("wrong_result a"), Fail("aa", Timeout), Open("wrong_result a"),
         Pass("aaa"), Reboot, Lists("a"), Pass("a"), Minutes(600), Open("wrong_result a"), Unhealthy("a")];
    each_further_wrong_result_is_an_event:
        [Lists("a"), Fail("aa", WrongResult), Pass("a"), Restart(0), Fail("a", WrongResult),
         Events("device_found, problem_began wrong_result a, wrong_again, wrong_again")];
    wrong_results_on_every_card_are_not_the_drivers_failing_probes:
        [Lists("ab"), Fail("abab", WrongResult), Open("wrong_result a, wrong_result b")];
    nothing_explains_a_wrong_result:
        [Lists("ab"), Fail("a", WrongResult), Crashes("nv"), Open("driver_down nv, wrong_result a")];
    clear_ends_a_wrong_result_for_good_and_the_next_one_begins_anew:
        [Lists("a"), MesaLists("a"), Fail("aa", WrongResult), Clear("a"), Open(""), Restart(0), Lists("a"), Open(""),
         Fail("a", WrongResult), Open("wrong_result a")];
    a_wrong_result_that_release_0_1_0_stored_stands:
        [Lists("a"), Fail("a", WrongResult), OnlyTheInventory, Open("wrong_result a"), Lists("a"), Pass("a"), Open("wrong_result a")];
    another_card_in_the_slot_ends_a_wrong_result_under_both_platforms:
        [Lists("a"), Lists("a"), MesaLists("a"), Fail("a", WrongResult), Events("device_found, device_found, problem_began wrong_result a"),
         NewUuid('a'), Reboot, Lists("a"), Open(""), Events("host_rebooted, card_replaced, device_found, problem_ended wrong_result a")];
    a_card_swapped_during_the_upgrade_is_known_by_its_second_answer:
        [Lists("a"), Fail("a", WrongResult), NewUuid('a'), OnlyTheInventory, Lists("a"), Open("wrong_result a"), Lists("a"), Open("")];
    a_uuid_that_changes_at_each_load_acquits_no_card:
        [MakesUpUuids, Lists("a"), Fail("a", WrongResult), Times(5, &[NewUuid('a'), Lists("a")]), Lists("a"), Lists("a"), Open("wrong_result a")];
    a_wrong_result_follows_its_card_to_another_slot_and_keeps_its_labels:
        [Lists("ab"), Fail("a", WrongResult), Minutes(7), Moves('a', 'b'), Moves('b', 'a'), Reboot, Lists("ab"),
         Open("wrong_result b"), AgeInMinutes(7), Clear("b"), Ended("wrong_result a")];

    a_card_is_wrong_again_after_a_spare_stood_in:
        [Lists("a"), Pass("a"), Fail("a", WrongResult), Says("It had last passed at 2027"), Moves('b', 'a'), Lists("b"), Open(""),
         Says("has left this host, and takes its wrong result along"), Clear("a"), Reboot, Lists("a"), Open("wrong_result a")];
    a_wrong_result_under_a_platform_without_uuids_follows_the_card_that_another_tells:
        [Lists("ab"), Lists("ab"), MesaLists("ab"), MesaWrong("a"), Moves('a', 'b'), Moves('b', 'a'), Reboot, MesaLists("ab"), Lists("ab"),
         Open("wrong_result b")];

    failed_probes_end_once_the_card_is_in_exclusive_mode_and_stay_ended:
        [Lists("a"), Times(3, &[Fail("aa", Crash), Exclusive("a"), Open("")]), Says("is no longer probed"), Restart(0), Open("")];
    failed_probes_end_once_vfio_has_the_card:
        [Lists("ab"), Fail("aa", Crash), Minutes(10), Vfio("a"), Lists("b"), Open("passed_through a")];

    a_card_busy_for_a_day_is_named_across_a_restart_and_one_that_is_probed_is_not:
        [Lists("ab"), Pass("ab"), Minutes(720), Restart(1), Lists("ab"), Pass("b"), Minutes(718), Open(""),
         Minutes(2), Open("no_recent_probe a"), Unhealthy(""), Pass("a"), Open("")];
    a_day_with_the_host_off_is_not_a_day_without_a_probe:
        [Lists("a"), Pass("a"), Reboot, Lists("a"), Open("")];
    a_card_in_exclusive_mode_is_overdue_only_a_day_after_it_has_left_that_mode:
        [Lists("a"), Exclusive("a"), Minutes(3000), Open(""), Busy("a"), Minutes(1439), Open(""), Minutes(2), Open("no_recent_probe a")];
    a_card_that_is_not_probed_is_not_overdue:
        [ProbeExclude('a'), Lists("a"), Minutes(3000), Open("")];

    two_probes_under_a_cards_past_are_slow_across_a_restart:
        [Lists("a"), Times(10, &[Pass("a")]), Speed("a", 0.5), Open(""), Speed("a", 0.5), Open("slow a"), Unhealthy(""),
         Minutes(60), Restart(5), Alerting("slow a"), Lists("a"), Pass("a"), Open("")];
    one_low_reading_that_busy_skips_keep_is_not_slow:
        [Lists("a"), Times(10, &[Pass("a")]), Speed("a", 0.5), Busy("aaa"), Minutes(90), Open("")];
    a_card_at_three_quarters_is_not_slow:
        [Lists("a"), Times(10, &[Pass("a")]), Speed("aa", 0.75), Open("")];
    the_usual_speed_is_not_known_before_ten_probes:
        [Lists("a"), Times(7, &[Pass("a")]), Speed("aa", 0.5), Open("")];
    a_lower_speed_becomes_the_usual_one_after_about_a_week:
        [Lists("a"), Times(168, &[Minutes(60), Pass("a")]), Times(96, &[Minutes(60), Speed("a", 0.5)]), Open("slow a"),
         Times(72, &[Minutes(60), Speed("a", 0.5)]), Open("")];
    a_cpu_is_never_slow:
        [AreCpus, Lists("a"), Times(10, &[Pass("a")]), Speed("aa", 0.2), Open("")];
    nor_is_a_software_renderer:
        [AreSoftware, Lists("a"), Times(10, &[Pass("a")]), Speed("aa", 0.2), Open("")];
    nor_is_a_built_in_gpu_while_the_host_is_loaded:
        [Lists("a"), Times(10, &[Pass("a")]), SpeedUnderLoad("aaa", 0.2), Open(""), Speed("aa", 0.2), Open("slow a")];
    a_missing_card_is_no_twin:
        [Lists("abc"), Pass("bc"), Lists("ab"), Speed("aa", 0.1), Open("device_missing c")];
    slow_gives_the_usual_figure_and_a_driver_change_just_before:
        [Lists("a"), Times(10, &[Pass("a")]), NewDriverVersion, Lists("a"), Minutes(5), Speed("aa", 0.5), Restart(3000),
         Says("runs at 500 MB/s, where it usually reaches 1 GB/s; its driver had just gone from 0 to 1")];
    a_speed_that_was_accepted_is_raised_once_the_card_does_better:
        [Lists("abc"), Pass("bc"), Speed("aa", 0.5), Clear("a"), Pass("a"), Speed("aa", 0.5), Open(""), Pass("aa"), Speed("aa", 0.5), Open("slow a")];
    a_commands_figures_do_not_count:
        [Lists("a"), Times(10, &[Pass("a")]), CommandSpeed("aa", 0.1), Open(""), Speed("aa", 0.1), CommandSpeed("aa", 1.0), Open("slow a")];
    a_card_is_slow_beside_two_twins_and_not_beside_one:
        [Lists("abc"), Pass("b"), Speed("aa", 0.1), Open(""), Pass("c"), Open("slow a"), Restart(0), Open("slow a")];
    a_card_with_fewer_compute_units_is_no_twin:
        [FewerUnits('a'), Lists("abc"), Pass("bc"), Speed("aa", 0.5), Open("")];
    fewer_units_explain_a_lower_speed_and_do_not_erase_the_usual_one:
        [Lists("a"), Times(10, &[Pass("a")]), FewerUnits('a'), Lists("a"), Speed("aa", 0.5), Open("capability_lost a"),
         Clear("a"), Open("")];
    a_few_units_less_do_not_hide_a_slow_card:
        [Lists("a"), Times(10, &[Pass("a")]), Answers("CL_DEVICE_MAX_COMPUTE_UNITS", "7"), Lists("a"), Speed("aa", 0.5), Open("slow a")];
    transfers_are_compared_with_a_cards_own_past_only:
        [Lists("abc"), Pass("bc"), TransferSpeed("aa", 0.25), Open(""), Times(10, &[Pass("b")]), TransferSpeed("bb", 0.25), Open("slow b")];
    slow_arithmetic_is_slow_across_a_restart:
        [Lists("abc"), Fp32Speed("bc", 1.0), Fp32Speed("a", 0.5), Open(""), Restart(0), Lists("abc"), Fp32Speed("a", 0.5), Open("slow a")];
    a_narrowed_link_explains_slow_transfers_and_not_slow_memory:
        [Lists("a"), Times(10, &[Pass("a")]), Narrow("a"), Lists("a"), TransferSpeed("aa", 0.25), Open("link_narrowed a"),
         Speed("aa", 0.25), Open("link_narrowed a, slow a")];
    clear_takes_a_speed_as_usual_and_a_further_drop_is_slow_again:
        [Lists("abc"), Times(10, &[Pass("abc")]), Speed("aa", 0.5), Clear("a"), Speed("aa", 0.5), Open(""), Speed("aa", 0.3), Open("slow a")];
}
