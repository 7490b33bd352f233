// Galleries and their metrics.
#include "check.hpp"

using namespace rfms;

constexpr size_t rows_each = 12, width = 40;

static void a_gallery_keeps_and_matches_people() {
    const Dataset everyone = generate(102, rows_each, width);
    const Dataset others = everyone.select_rows(range(2 * rows_each, everyone.rows()));
    const Model model = train(others, {{"classifier", "matcher"}, {"estimate", false}});
    const auto cells = model.needed_cells(everyone);
    const auto rows = [&](size_t first, size_t count) {
        return Matrix::row_major(&cells[first * width], count, width);
    };
    const Span<const double> probe(cells.data(), width);

    Gallery gallery(model, {{"target-fmr", 0.01}});
    CHECK(gallery.enrol("a", rows(1, 4)).share == 1 && gallery.add_rows("a", rows(10, 2)).odd_rows.empty());
    CHECK(gallery.agreement("a", rows(rows_each - 1, 2)).odd_rows == Indexes{1});
    gallery.enrol_with_forest("b", rows(rows_each, rows_each), others, {{"n-trees", 10}});
    CHECK(gallery.rows("a") == 6 && gallery.rows("nobody") == 0);
    gallery.set_options({{"target-fmr", 0.02}, {"target-fpir", 0.01}});
    const GalleryInfo info = gallery.describe();
    CHECK(info.ids == Strings{"a", "b"} && info.width == width);
    CHECK(info.target_fmr == 0.02 && info.target_fpir == 0.01);

    const Decision decision = gallery.verify("a", probe);
    CHECK(decision.accepted && !gallery.verify("b", probe).accepted);
    const auto found = gallery.identify(probe, 2);
    CHECK(found.size() == 1 && found[0].id == "a" && gallery.nearest(probe, 2).at(1).id == "b");
    CHECK(found[0].decision.threshold.fmr == gallery.identify_threshold(6).fmr);
    CHECK(decision.threshold.fmr == gallery.verify_threshold(6).fmr);
    CHECK_FAILS(RFMS_ERROR_ARGUMENT, "NUL", gallery.verify(std::string("a\0b", 3), probe));

    CHECK(gallery.verify_rows("a", rows(7, 3)).reason == RFMS_REASON_ACCEPTED);
    CHECK(gallery.identify_rows(rows(7, 3)).candidates.at(0).id == "a");
    const std::vector<double> blank(width);
    CHECK(gallery.nearest_rows(Matrix::row_major(blank.data(), 1, width)).unusual);
    const Bytes own = gallery.export_template("a");
    CHECK_FAILS(RFMS_ERROR_DATA, "somebody else's", gallery.update_template(own, rows(rows_each, 8), 1));
    CHECK(gallery.verify_template_rows(gallery.update_template(own, rows(5, 2), 1), rows(7, 3)).accepted);
    CHECK(gallery.explain("a", rows(0, 1), width).size() == width && !gallery.audit().far_above_target);

    auto [moved, conversion] = gallery.converted(model.adapted(others), others);
    CHECK(conversion.lost_forests == Strings{"b"} && moved.verify("a", probe).accepted);
    const std::vector<int64_t> days{1, 1, 2};
    moved.replace("b", rows(rows_each, 3), days);
    CHECK(moved.rows("b") == 3 && model.describe().matching_rates.at(0).probe_rows == 1);

    gallery.save("people.gallery");
    CHECK(Gallery::load(model, "people.gallery").verify("a", probe).score == decision.score);
    CHECK(Gallery::from_bytes(model, gallery.to_bytes()).verify("a", probe).score == decision.score);
    CHECK(gallery.verify_template(gallery.make_template(rows(1, 6)), probe).accepted);

    const Bytes exported = gallery.export_template("a");
    gallery.remove("a");
    gallery.import_template("c", std::vector<uint8_t>(exported.begin(), exported.end()));
    CHECK(gallery.describe().ids == Strings{"b", "c"} && gallery.verify("c", probe).score == decision.score);
}

static void metrics_match_a_count() {
    const Det det({2, 4, 5, 6}, {0, 1, 1.5, 3});
    CHECK(det.eer() == 0.25 && det.fnmr_at(0) == 0.25 && det.fnmr_at(0.25) == 0);
    CHECK(det.points().size() == 4 && det.points()[0].threshold == 2);

    Searches searches;
    searches.add({5, 1, 0}, 0);
    searches.add({4, 3, 0}, 1);
    searches.add({2, 1, 0}, std::nullopt);
    CHECK(searches.cmc(2) == std::vector<double>{0.5, 1});
    CHECK(searches.fpir(2) == 1 && searches.fpir(2.5) == 0 && searches.fnir(3.5, 2) == 0.5);
}

static void an_evaluation_has_its_curves_and_its_page() {
    const BiometricEvaluation found = evaluate_biometric(generate(40, 8, 30), {{"stranger-share", 0.5}});
    CHECK(found.training_people == 20 && found.enrolled_people == 10 && found.strangers == 10);
    CHECK(found.cmc.size() == 10 && found.cmc.back() == 1 && found.template_fmrs.size() == 10);
    CHECK(found.eer_interval.low <= found.eer && found.eer <= found.eer_interval.high && !found.forgeries);
    CHECK(found.fnmr_at(1) == 0 && found.fnmr_at(found.eer) <= found.eer);
#ifdef RFMS_HAS_FILES
    CHECK(found.html.find("<h3>DET") != std::string::npos);
    save_report(found.html, "people.html");
    CHECK(std::filesystem::file_size("people.html") == found.html.size());
#else
    CHECK(found.html.empty());
#endif
}

int main() {
    an_evaluation_has_its_curves_and_its_page();
    a_gallery_keeps_and_matches_people();
    metrics_match_a_count();
}
