//! One cause is one problem.

super::stories! {
    a_healthy_host_has_no_problem:
        [Expect("gpu=2"), Lists("ab"), Pass("ab"), Minutes(40), Lists("ab"), Open(""), Unhealthy("")];
    a_missing_card_is_not_also_unavailable_or_one_too_few:
        [Expect("gpu=2"), Lists("ab"), Lists("b"), Open("device_missing a"), Unhealthy("a"),
         Minutes(4), Alerting(""), Minutes(1), Alerting("device_missing a")];
    a_card_that_is_away_for_three_minutes_alerts_nobody:
        [Lists("ab"), Lists("b"), Minutes(3), Alerting(""), Lists("ab"), Open(""), Losses('a', 1)];
    a_forgotten_card_has_no_problem_until_it_returns_with_its_wrong_result:
        [Lists("ab"), Fail("a", WrongResult), Lists("b"), Forgotten('a'), Open(""), Lists("ab"), Open("wrong_result a")];
    a_problems_end_says_what_is_true_now:
        [Lists("ab"), Lists("b"), Minutes(3), Lists("ab"), Says("(0000:01:00.0) is back, after 3 min"),
         Lists("b"), Forgotten('a'), Says("(0000:01:00.0) has left this host, after 0 s"),
         Lists("ab"), Lists("b"), Vfio("a"), Lists("b"), Says("is now held by vfio-pci")];
    a_hand_over_to_vfio_is_no_loss_until_a_later_listing_lacks_the_card:
        [Lists("ab"), Vfio("a"), Lists("b"), Losses('a', 0), Vfio(""), Lists("b"), Open("device_missing a"), Losses('a', 1)];
    an_excluded_card_has_no_problem:
        [Lists("ab"), Fail("a", WrongResult), Lists("b"), Exclude('a'), Open("")];
    a_drivers_only_card_is_named:
        [Expect("gpu=1"), Lists("a"), NoPlatform, Open("device_missing a")];
    one_card_under_two_platforms_is_one_problem:
        [Lists("a"), MesaLists("a"), Lists(""), Open("device_missing a"), Unhealthy("aa"),
         Minutes(10), MesaLists(""), Open("device_missing a"), AgeInMinutes(10)];
    a_card_is_still_judged_under_the_platform_that_works:
        [Lists("a"), MesaLists("a"), Crashes("nv"), Unhealthy("a"), MesaFail("aa"),
         Open("driver_down nv, probe_failing a"), Unhealthy("aa")];
    a_card_handed_to_vfio_only_warns:
        [Expect("gpu=2"), Lists("ab"), Vfio("a"), Lists("b"), Minutes(60), Open("passed_through a"), Alerting(""), Unhealthy("")];
    a_driver_whose_cards_are_all_handed_to_vfio_may_fail:
        [Expect("gpu=2"), Lists("ab"), Vfio("ab"), Crashes("nv"), Open("passed_through a, passed_through b")];
    the_last_card_beside_one_that_vfio_holds_is_named:
        [Lists("ab"), Vfio("a"), Lists(""), Open("device_missing b, passed_through a")];
    a_driver_that_crashes_is_one_problem:
        [Expect("gpu=3"), Lists("ab"), Crashes("nv"), Open("driver_down nv"), Unhealthy("ab")];
    a_driver_that_is_uninstalled_is_one_problem:
        [Lists("ab"), Uninstalled("nv"), Open("driver_down nv")];
    a_driver_that_answers_with_no_card_is_one_problem:
        [Lists("ab"), Lists(""), Open("driver_down nv"), Lists("b"), Open("device_missing a")];
    a_driver_that_lists_an_excluded_card_is_not_down:
        [Exclude('c'), Lists("abc"), Lists("c"), Open("device_missing a, device_missing b")];
    two_drivers_that_lose_the_same_cards_are_a_problem_each_and_the_cards_are_none:
        [Lists("ab"), MesaLists("ab"), Lists(""), MesaLists(""), Open("driver_down mesa, driver_down nv")];
    two_drivers_that_lose_different_cards_are_a_problem_each:
        [Lists("a"), MesaLists("b"), Crashes("nv"), Crashes("mesa"), Open("driver_down mesa, driver_down nv")];
    a_driver_upgrade_of_eight_minutes_alerts_nobody:
        [Lists("ab"), Crashes("nv"), Minutes(8), Alerting(""), NewDriverVersion, Lists("ab"), Open("")];
    a_cards_alert_goes_on_when_its_driver_fails_later:
        [Lists("ab"), Lists("b"), Minutes(5), Crashes("nv"), Open("driver_down nv, device_missing a")];
    a_card_that_has_not_alerted_yet_becomes_part_of_its_drivers_problem:
        [Lists("ab"), Lists("b"), Minutes(4), Crashes("nv"), Open("driver_down nv"), Ended("device_missing a")];
    a_hang_with_its_stuck_worker_is_one_problem:
        [Lists("ab"), TimesOut("nv"), Stuck(&["nv"]), Open("worker_stuck nv"), Unhealthy("ab")];
    a_stuck_probe_is_one_problem:
        [Lists("a"), Fail("aa", Timeout), Stuck(&["nv"]), Open("worker_stuck nv")];
    a_worker_that_dies_late_alerts_nobody:
        [Lists("a"), Stuck(&["nv"]), Minutes(3), Alerting(""), Stuck(&[]), Open("")];
    a_stale_icd_file_only_warns:
        [Lists("a"), Crashes("mesa"), Open("driver_unusable mesa"), Unhealthy(""), Uninstalled("mesa"), Open("")];
    no_opencl_at_all_is_one_problem:
        [Expect("gpu=2"), Open(""), Crashes("nv"), Open("no_opencl"), Lists("ab"), Open("")];
    a_platform_without_a_device_is_a_problem_that_a_shortfall_explains:
        [Lists(""), Open("no_device"), Expect("gpu=1"), Lists(""), Open("too_few_devices gpu")];
    a_card_that_was_never_seen_is_one_too_few_until_it_comes:
        [Expect("gpu=3"), Lists("ab"), Open("too_few_devices gpu"), Unhealthy(""),
         Lists("a"), Open("device_missing b, too_few_devices gpu"), Lists("abc"), Open("")];
    an_unavailable_card_is_not_also_failing:
        [Lists("a"), Fail("aa", Context), Unavailable("a"), Lists("a"), Open("device_unavailable a")];
    an_unavailable_card_does_not_hide_a_later_one:
        [Unavailable("a"), Lists("ab"), Minutes(10), Unavailable("ab"), Lists("ab"),
         Open("device_unavailable a, device_unavailable b"), Alerting("device_unavailable a")];
    a_critical_problem_explains_its_cards_warnings:
        [Narrow("a"), Lists("ab"), Pass("a"), Fail("a", Kernel), Open("probe_failed a, link_narrowed a"), Lists("b"), Open("device_missing a")];
}
