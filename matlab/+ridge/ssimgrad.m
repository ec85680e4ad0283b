function [score, varargout] = ssimgrad(A, ref, varargin)
%RIDGE.SSIMGRAD Structural similarity and its gradient.
%   [score, dA, dref] = ridge.ssimgrad(A, ref, NAME, VALUE, ...) gives the score of RIDGE.SSIM, whose
%   options it takes, and its derivative by each pixel of A and of ref. Where there is a score for
%   each channel, each pixel has the derivative of its own channel's.
%
%   With 'Weights', an array of the map's size, the derivatives are those of sum(Weights(:) .* map(:)).
%
%   Example:
%     ref = rand(32);
%     A = 0.5 * ref;
%     [score, dA] = ridge.ssimgrad(A, ref);
%     closer = A + 10 * dA;
%
%   See also RIDGE.SSIM.
if nargin < 2 || nargout > 3
    error('ridge:argument', 'the usage is [score, dA, dref] = ridge.ssimgrad(A, ref, NAME, VALUE, ...)');
end
[A, ref, options] = ridge.internal.read_ssim(A, ref, varargin, {'Weights'});
weights = options.Weights;
if ~(isnumeric(weights) || islogical(weights)) || ndims(weights) > numel(options.Axes)
    error('ridge:argument', 'Weights must be numbers, of the map''s size');
end
varargout = cell(1, max(nargout - 1, 0));
[score, varargout{:}] = ridge.internal.ridgeline('ssimgrad', options, A, ref, full(double(weights)));
if options.EachChannel
    score = ridge.internal.arrange_scores(score, options.Axes);
end
score = feval(options.Class, score);
end
